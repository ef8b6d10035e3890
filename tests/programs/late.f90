! Rank 1 waits for rank 0.
module halo
  use mpi_f08
contains
  subroutine exchange(rank)
    integer :: rank
    if (rank == 0) call sleep(1)
    call MPI_Barrier(MPI_COMM_WORLD) ! waits here
  end subroutine
end module

program late
  use halo
  integer :: rank
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call exchange(rank)
  call MPI_Finalize()
end program
