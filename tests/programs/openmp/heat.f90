! A parallel loop, a critical section and a lock in a module's procedure.
module heat
  use omp_lib
contains
  subroutine step(total)
    integer :: total, i
    integer(omp_nest_lock_kind) :: lock
    call omp_init_nest_lock(lock)
    !$omp parallel do
    do i = 1, 10
      call omp_set_nest_lock(lock)
      !$omp critical
      total = total + i
      !$omp end critical
      call omp_unset_nest_lock(lock)
    end do
  end subroutine
end module

program main
  use heat
  integer :: total = 0
  call step(total)
  print '(i0)', total
end program
