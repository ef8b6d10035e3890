! The calls of ring.c. BINDING is 77 for mpif.h, 90 for `use mpi`, and 2008 for `use mpi_f08`.
program ring
#if BINDING == 2008
  use mpi_f08
  implicit none
  type(MPI_Comm) :: reversed
  type(MPI_Request) :: requests(2)
  type(MPI_File) :: file
#else
#if BINDING == 90
  use mpi
  implicit none
#else
  implicit none
  include 'mpif.h'
#endif
  integer :: reversed, requests(2), file
#endif
  double precision :: out(20) = 0, in(20)
  integer :: rank, ranks, step, code, total = 1
  integer(kind=MPI_OFFSET_KIND) :: offset

  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, code)
  if (ranks /= 2) error stop 1
  call MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, reversed, code)
  do step = 1, 3
    call MPI_Irecv(in, 20, MPI_DOUBLE_PRECISION, MPI_ANY_SOURCE, 7, reversed, requests(1), code)
    call MPI_Isend(out, 10 * (rank + 1), MPI_DOUBLE_PRECISION, rank, 7, reversed, requests(2), code)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, code)
    call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, code)
  end do
  if (total /= 8) error stop 2
  call MPI_Sendrecv_replace(out, 2, MPI_DOUBLE_PRECISION, rank, 0, rank, 0, reversed, MPI_STATUS_IGNORE, code)
  call MPI_Allgatherv(out, rank + 1, MPI_DOUBLE_PRECISION, in, [1, 2], [0, 1], MPI_DOUBLE_PRECISION, &
                      MPI_COMM_WORLD, code)
  call MPI_File_open(MPI_COMM_WORLD, 'data', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file, code)
  offset = 40 * rank
  call MPI_File_write_at_all(file, offset, out, 5, MPI_DOUBLE_PRECISION, MPI_STATUS_IGNORE, code)
  call MPI_File_close(file, code)
  call MPI_Comm_free(reversed, code)
  call MPI_Finalize(code)
end program
