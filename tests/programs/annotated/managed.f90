program managed
    use caliper_mod
    implicit none
    type(ConfigManager) :: manager
    type(ScopeAnnotation) :: scope
    integer(cali_id_t) :: loop, iteration
    integer :: step

    manager = ConfigManager_new()
    call manager%add("runtime-reprot")
    if (manager%error()) print "(a)", manager%error_msg()
    call manager%add("hatchet-region-profile(output=run.json),loop-report")
    call manager%start
    call cali_set_global_string_byname("mesh", "sedov")
    scope = ScopeAnnotation_begin("main")
    loop = cali_find_attribute("loop")
    iteration = cali_make_loop_iteration_attribute("steps")
    call cali_begin_string(loop, "steps")
    do step = 1, 3
        call cali_begin_int(iteration, step)
        call cali_begin_phase("solve")
        call cali_end_phase("solve")
        call cali_end(iteration)
    end do
    call cali_end(loop)
    call scope%end
    call manager%flush
    call ConfigManager_delete(manager)
end program
