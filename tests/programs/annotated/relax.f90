subroutine relax() bind(c)
    use caliper_mod
    implicit none
    character(len=20) :: padded = "relax"

    call cali_begin_region(padded)
    call cali_end_region("relax")
end subroutine
