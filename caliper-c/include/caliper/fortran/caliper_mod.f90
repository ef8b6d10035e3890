! caliper-rs: annotations for Fortran 2003, under the names of LLNL's Caliper.
! Trailing blanks are no part of a name.
module caliper_mod
    use, intrinsic :: iso_c_binding
    use caliper_rs_c
    implicit none
    private

    public :: cali_begin_region, cali_end_region, cali_begin_phase, cali_end_phase
    public :: cali_set_global_int_byname, cali_set_global_double_byname
    public :: cali_set_global_string_byname, cali_config_set, cali_config_preset
    public :: cali_create_attribute, cali_find_attribute, cali_make_loop_iteration_attribute
    public :: cali_begin_int, cali_begin_string, cali_end
    public :: cali_begin_int_byname, cali_begin_string_byname, cali_end_byname
    public :: ScopeAnnotation, ScopeAnnotation_begin, ScopeAnnotation_end
    public :: Annotation, Annotation_new, Annotation_new_with_properties, Annotation_delete
    public :: ConfigManager, ConfigManager_new, ConfigManager_delete

    integer, parameter, public :: cali_id_t = c_int64_t
    integer(c_int), parameter, public :: cali_type_int = 2, cali_type_string = 4
    integer(c_int), parameter, public :: cali_attr_default = 0, cali_attr_asvalue = 1
    integer(c_int), parameter, public :: cali_attr_scope_process = 12, cali_attr_scope_thread = 20
    integer(c_int), parameter, public :: cali_attr_skip_events = 64
    integer(c_int), parameter, public :: cali_attr_nested = 256, cali_attr_global = 512

    type :: ScopeAnnotation
        character(len=:), allocatable, private :: name
    contains
        procedure :: end => ScopeAnnotation_end
    end type

    type :: Annotation
        integer(cali_id_t), private :: id = -1
    contains
        procedure :: begin_int => annotation_begin_int
        procedure :: begin_string => annotation_begin_string
        procedure :: set_int => annotation_set_int
        procedure :: set_string => annotation_set_string
        generic :: begin => begin_int, begin_string
        generic :: set => set_int, set_string
        procedure :: end => annotation_end
        procedure :: delete => Annotation_delete
    end type

    type :: ConfigManager
        type(handle), private :: manager
    contains
        procedure :: add => manager_add
        procedure :: set_default_parameter => manager_set_default
        procedure :: set_default_parameter_for_config => manager_set_default_for
        procedure :: error => manager_error
        procedure :: error_msg => manager_error_msg
        procedure :: start => manager_start
        procedure :: stop => manager_stop
        procedure :: flush => manager_flush
        procedure :: delete => ConfigManager_delete
    end type

    interface ScopeAnnotation
        module procedure ScopeAnnotation_begin
    end interface

    interface Annotation
        module procedure Annotation_new, Annotation_new_with_properties
    end interface

    interface ConfigManager
        module procedure ConfigManager_new
    end interface

contains

    pure function for_c(text)
        character(len=*), intent(in) :: text
        character(len=len_trim(text) + 1) :: for_c
        for_c = trim(text)//c_null_char
    end function

    subroutine cali_begin_region(name)
        character(len=*), intent(in) :: name
        call c_begin_region(name, len_trim(name, c_size_t))
    end subroutine

    subroutine cali_end_region(name)
        character(len=*), intent(in) :: name
        call c_end_region(name, len_trim(name, c_size_t))
    end subroutine

    subroutine cali_begin_phase(name)
        character(len=*), intent(in) :: name
        call cali_begin_region(name)
    end subroutine

    subroutine cali_end_phase(name)
        character(len=*), intent(in) :: name
        call cali_end_region(name)
    end subroutine

    subroutine cali_set_global_int_byname(name, val)
        character(len=*), intent(in) :: name
        integer(c_int), intent(in) :: val
        call c_set_global_int(for_c(name), val)
    end subroutine

    subroutine cali_set_global_double_byname(name, val)
        character(len=*), intent(in) :: name
        real(c_double), intent(in) :: val
        call c_set_global_double(for_c(name), val)
    end subroutine

    subroutine cali_set_global_string_byname(name, val)
        character(len=*), intent(in) :: name, val
        call c_set_global_string(for_c(name), for_c(val))
    end subroutine

    subroutine cali_config_set(key, value)
        character(len=*), intent(in) :: key, value
        call c_config_set(for_c(key), for_c(value))
    end subroutine

    subroutine cali_config_preset(key, value)
        character(len=*), intent(in) :: key, value
        call cali_config_set(key, value)
    end subroutine

    function cali_create_attribute(name, type, prop) result(id)
        character(len=*), intent(in) :: name
        integer(c_int), intent(in) :: type, prop
        integer(cali_id_t) :: id
        id = c_create_attribute(for_c(name), type, prop)
    end function

    function cali_find_attribute(name) result(id)
        character(len=*), intent(in) :: name
        integer(cali_id_t) :: id
        id = c_find_attribute(for_c(name))
    end function

    function cali_make_loop_iteration_attribute(name) result(id)
        character(len=*), intent(in) :: name
        integer(cali_id_t) :: id
        id = id_of("iteration#"//name)
    end function

    function id_of(name) result(id)
        character(len=*), intent(in) :: name
        integer(cali_id_t) :: id
        id = cali_create_attribute(name, cali_type_string, cali_attr_default)
    end function

    subroutine cali_begin_int(attr_id, val)
        integer(cali_id_t), intent(in) :: attr_id
        integer(c_int), intent(in) :: val
        call c_begin_int(attr_id, val)
    end subroutine

    subroutine cali_begin_string(attr_id, val)
        integer(cali_id_t), intent(in) :: attr_id
        character(len=*), intent(in) :: val
        call c_begin_string(attr_id, for_c(val))
    end subroutine

    subroutine cali_end(attr_id)
        integer(cali_id_t), intent(in) :: attr_id
        call c_end(attr_id)
    end subroutine

    subroutine cali_begin_int_byname(attr_name, val)
        character(len=*), intent(in) :: attr_name
        integer(c_int), intent(in) :: val
        call cali_begin_int(id_of(attr_name), val)
    end subroutine

    subroutine cali_begin_string_byname(attr_name, val)
        character(len=*), intent(in) :: attr_name, val
        call cali_begin_string(id_of(attr_name), val)
    end subroutine

    subroutine cali_end_byname(attr_name)
        character(len=*), intent(in) :: attr_name
        call cali_end(id_of(attr_name))
    end subroutine

    function ScopeAnnotation_begin(name) result(obj)
        character(len=*), intent(in) :: name
        type(ScopeAnnotation) :: obj
        obj%name = name
        call cali_begin_region(name)
    end function

    subroutine ScopeAnnotation_end(obj)
        class(ScopeAnnotation), intent(in) :: obj
        if (allocated(obj%name)) call cali_end_region(obj%name)
    end subroutine

    function Annotation_new(key) result(obj)
        character(len=*), intent(in) :: key
        type(Annotation) :: obj
        obj%id = id_of(key)
    end function

    function Annotation_new_with_properties(key, properties) result(obj)
        character(len=*), intent(in) :: key
        integer(c_int), intent(in) :: properties
        type(Annotation) :: obj
        obj%id = cali_create_attribute(key, cali_type_string, properties)
    end function

    subroutine Annotation_delete(obj)
        class(Annotation), intent(inout) :: obj
        obj%id = -1
    end subroutine

    subroutine annotation_begin_int(obj, val)
        class(Annotation), intent(in) :: obj
        integer(c_int), intent(in) :: val
        call c_begin_int(obj%id, val)
    end subroutine

    subroutine annotation_begin_string(obj, val)
        class(Annotation), intent(in) :: obj
        character(len=*), intent(in) :: val
        call c_begin_string(obj%id, for_c(val))
    end subroutine

    subroutine annotation_set_int(obj, val)
        class(Annotation), intent(in) :: obj
        integer(c_int), intent(in) :: val
        call c_set_int(obj%id, val)
    end subroutine

    subroutine annotation_set_string(obj, val)
        class(Annotation), intent(in) :: obj
        character(len=*), intent(in) :: val
        call c_set_string(obj%id, for_c(val))
    end subroutine

    subroutine annotation_end(obj)
        class(Annotation), intent(in) :: obj
        call c_end(obj%id)
    end subroutine

    function ConfigManager_new() result(obj)
        type(ConfigManager) :: obj
        type(c_ptr) :: same
        same = c_new(obj%manager)
    end function

    subroutine ConfigManager_delete(obj)
        class(ConfigManager), intent(inout) :: obj
        call c_delete(obj%manager)
    end subroutine

    subroutine manager_add(obj, config)
        class(ConfigManager), intent(in) :: obj
        character(len=*), intent(in) :: config
        call c_add(obj%manager, for_c(config))
    end subroutine

    subroutine manager_set_default(obj, option, val)
        class(ConfigManager), intent(in) :: obj
        character(len=*), intent(in) :: option, val
        call c_set_default(obj%manager, for_c(option), for_c(val))
    end subroutine

    subroutine manager_set_default_for(obj, config, option, val)
        class(ConfigManager), intent(in) :: obj
        character(len=*), intent(in) :: config, option, val
        call c_set_default_for(obj%manager, for_c(config), for_c(option), for_c(val))
    end subroutine

    function manager_error(obj) result(has_error)
        class(ConfigManager), intent(in) :: obj
        logical :: has_error
        has_error = c_error(obj%manager)
    end function

    function manager_error_msg(obj) result(text)
        class(ConfigManager), intent(in) :: obj
        character(len=:), allocatable :: text
        type(answer) :: message
        character(kind=c_char), pointer :: letters(:)
        call c_error_msg(obj%manager, message)
        call c_f_pointer(message%text, letters, [message%length])
        allocate (character(len=size(letters)) :: text)
        text = transfer(letters, text)
        call c_free(message)
    end function

    subroutine manager_start(obj)
        class(ConfigManager), intent(in) :: obj
        call c_start(obj%manager)
    end subroutine

    subroutine manager_stop(obj)
        class(ConfigManager), intent(in) :: obj
        call c_stop(obj%manager)
    end subroutine

    subroutine manager_flush(obj)
        class(ConfigManager), intent(in) :: obj
        call c_flush(obj%manager)
    end subroutine
end module
