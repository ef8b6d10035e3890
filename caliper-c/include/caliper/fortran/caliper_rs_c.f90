! caliper-rs: the library's C functions. cali.h and cali-manager.h say what they do.
module caliper_rs_c
    use, intrinsic :: iso_c_binding
    implicit none

    type, bind(c) :: handle
        type(c_ptr) :: address = c_null_ptr
    end type

    ! cali_SHROUD_array
    type, bind(c) :: answer
        type(c_ptr) :: owner
        integer(c_int) :: unused
        type(c_ptr) :: text
        integer(c_int) :: type
        integer(c_size_t) :: length, size
        integer(c_int) :: rank
        integer(c_long) :: shape(7)
    end type

    interface
        subroutine c_begin_region(name, length) &
                bind(c, name="cali_rs_begin_counted")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
        end subroutine
        subroutine c_end_region(name, length) &
                bind(c, name="cali_rs_end_counted")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_size_t), value :: length
        end subroutine
        subroutine c_set_global_int(name, val) &
                bind(c, name="cali_set_global_int_byname")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: val
        end subroutine
        subroutine c_set_global_double(name, val) &
                bind(c, name="cali_set_global_double_byname")
            import
            character(kind=c_char), intent(in) :: name(*)
            real(c_double), value :: val
        end subroutine
        subroutine c_set_global_string(name, val) &
                bind(c, name="cali_set_global_string_byname")
            import
            character(kind=c_char), intent(in) :: name(*)
            character(kind=c_char), intent(in) :: val(*)
        end subroutine
        subroutine c_config_set(key, val) &
                bind(c, name="cali_config_set")
            import
            character(kind=c_char), intent(in) :: key(*)
            character(kind=c_char), intent(in) :: val(*)
        end subroutine
        function c_create_attribute(name, type, properties) &
                bind(c, name="cali_create_attribute")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: type
            integer(c_int), value :: properties
            integer(c_int64_t) :: c_create_attribute
        end function
        function c_find_attribute(name) &
                bind(c, name="cali_find_attribute")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t) :: c_find_attribute
        end function
        subroutine c_begin_string(id, val) &
                bind(c, name="cali_begin_string")
            import
            integer(c_int64_t), value :: id
            character(kind=c_char), intent(in) :: val(*)
        end subroutine
        subroutine c_set_string(id, val) &
                bind(c, name="cali_set_string")
            import
            integer(c_int64_t), value :: id
            character(kind=c_char), intent(in) :: val(*)
        end subroutine
        subroutine c_begin_int(id, val) &
                bind(c, name="cali_begin_int")
            import
            integer(c_int64_t), value :: id
            integer(c_int), value :: val
        end subroutine
        subroutine c_set_int(id, val) &
                bind(c, name="cali_set_int")
            import
            integer(c_int64_t), value :: id
            integer(c_int), value :: val
        end subroutine
        subroutine c_end(id) &
                bind(c, name="cali_end")
            import
            integer(c_int64_t), value :: id
        end subroutine
        function c_new(manager) &
                bind(c, name="cali_ConfigManager_new")
            import
            type(handle), intent(inout) :: manager
            type(c_ptr) :: c_new
        end function
        subroutine c_delete(manager) &
                bind(c, name="cali_ConfigManager_delete")
            import
            type(handle), intent(inout) :: manager
        end subroutine
        subroutine c_add(manager, config) &
                bind(c, name="cali_ConfigManager_add")
            import
            type(handle), intent(in) :: manager
            character(kind=c_char), intent(in) :: config(*)
        end subroutine
        subroutine c_set_default(manager, option, val) &
                bind(c, name="cali_ConfigManager_set_default_parameter")
            import
            type(handle), intent(in) :: manager
            character(kind=c_char), intent(in) :: option(*)
            character(kind=c_char), intent(in) :: val(*)
        end subroutine
        subroutine c_set_default_for(manager, config, option, val) &
                bind(c, name="cali_ConfigManager_set_default_parameter_for_config")
            import
            type(handle), intent(in) :: manager
            character(kind=c_char), intent(in) :: config(*)
            character(kind=c_char), intent(in) :: option(*)
            character(kind=c_char), intent(in) :: val(*)
        end subroutine
        function c_error(manager) &
                bind(c, name="cali_ConfigManager_error")
            import
            type(handle), intent(in) :: manager
            logical(c_bool) :: c_error
        end function
        subroutine c_error_msg(manager, message) &
                bind(c, name="cali_ConfigManager_error_msg_bufferify")
            import
            type(handle), intent(in) :: manager
            type(answer), intent(out) :: message
        end subroutine
        subroutine c_free(message) &
                bind(c, name="cali_SHROUD_memory_destructor")
            import
            type(answer), intent(inout) :: message
        end subroutine
        subroutine c_start(manager) &
                bind(c, name="cali_ConfigManager_start")
            import
            type(handle), intent(in) :: manager
        end subroutine
        subroutine c_stop(manager) &
                bind(c, name="cali_ConfigManager_stop")
            import
            type(handle), intent(in) :: manager
        end subroutine
        subroutine c_flush(manager) &
                bind(c, name="cali_ConfigManager_flush")
            import
            type(handle), intent(in) :: manager
        end subroutine
    end interface
end module
