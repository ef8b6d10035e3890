! The kinds of Fortran procedures. They read their processor time seldom; busy.h says why.
module heat
  implicit none
contains
  subroutine step()
    call relax()
  contains
    subroutine relax()
      real :: start, now
      integer, volatile :: count
      call cpu_time(start)
      now = start
      do while (now < start + 0.1)
        count = 0
        do while (count < 20000000)
          count = count + 1
        end do
        call cpu_time(now)
      end do
    end subroutine
  end subroutine
end module

subroutine dump()
  real :: start, now
  integer :: row
  open (10, file='/dev/null')
  call cpu_time(start)
  now = start
  do while (now < start + 0.1)
    write (10, *) (row / 7.0, row = 1, 20000)
    call cpu_time(now)
  end do
end subroutine

program demo
  use heat
  call step()
  call dump()
end program
