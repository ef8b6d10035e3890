/* caliper-rs: which interface this is. */
#ifndef CALI_RS_CONFIG_H
#define CALI_RS_CONFIG_H

#define CALIPER_RS 1

/* The release of LLNL's Caliper whose names these headers have. */
#define CALIPER_MAJOR_VERSION 2
#define CALIPER_MINOR_VERSION 15
#define CALIPER_PATCH_VERSION 0
#define CALIPER_VERSION "2.15.0"

#endif
