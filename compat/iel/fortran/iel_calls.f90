! The calls of IEL_exec_info.h for Fortran, where they are described. All act on the running module,
! so none takes exec_info. Trailing blanks are no part of a name, and a put's size is its data's.
module iel_calls
  use, intrinsic :: iso_c_binding
  implicit none
  private

  integer, parameter, public :: IEL_SUCCESS = 0, IEL_ERROR = 1, IEL_INVALID = 2, IEL_ENDED = 3, &
                                IEL_DEADLOCK = 4

  public :: iel_module_comm, iel_shared_bc, iel_argc, iel_argv, iel_last_error, iel_clear_error, &
            iel_bc_put, iel_bc_get, iel_bc_exchange, iel_tput, iel_tget, iel_dist_tput, &
            iel_dist_tget, iel_itput, iel_itget, iel_dist_itput, iel_dist_itget, iel_test, &
            iel_wait, iel_tput_critical, iel_dist_tput_critical, iel_tuple_checkpoint, &
            iel_tuple_restore, iel_free

  type, bind(c) :: module_info
    type(c_ptr) :: mod_name, function
    integer(c_int) :: size, mod_argc
    type(c_ptr) :: mod_argv
  end type

  ! As far as it is the same with every MPI.
  type, bind(c) :: exec_info
    type(c_ptr) :: shared_bc
    integer(c_size_t) :: num_shared_bc
    type(c_ptr) :: modules
    integer(c_int) :: num_modules, module_num
  end type

  abstract interface
    integer(c_int) function boundary_call(info, name, request) bind(c)
      import
      type(c_ptr), value :: info, request
      character(kind=c_char), intent(in) :: name(*)
    end function
    integer(c_int) function put_call(size, tag, server, data) bind(c)
      import
      integer(c_size_t), value :: size
      integer(c_int), value :: tag, server
      type(c_ptr), value :: data
    end function
    integer(c_int) function dist_put_call(size, tag, data) bind(c)
      import
      integer(c_size_t), value :: size
      character(kind=c_char), intent(in) :: tag(*)
      type(c_ptr), value :: data
    end function
    integer(c_int) function file_call(path) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
    end function
    type(c_ptr) function pointer_call() bind(c)
      import
    end function
  end interface

  procedure(boundary_call), bind(c, name="IEL_bc_put") :: c_bc_put
  procedure(boundary_call), bind(c, name="IEL_bc_get") :: c_bc_get
  procedure(boundary_call), bind(c, name="IEL_bc_exchange") :: c_bc_exchange
  procedure(put_call), bind(c, name="IEL_tput") :: c_tput
  procedure(put_call), bind(c, name="IEL_tput_critical") :: c_tput_critical
  procedure(dist_put_call), bind(c, name="IEL_dist_tput") :: c_dist_tput
  procedure(dist_put_call), bind(c, name="IEL_dist_tput_critical") :: c_dist_tput_critical
  procedure(file_call), bind(c, name="IEL_tuple_checkpoint") :: c_checkpoint
  procedure(file_call), bind(c, name="IEL_tuple_restore") :: c_restore
  procedure(pointer_call), bind(c, name="IEL_current") :: c_current
  procedure(pointer_call), bind(c, name="IEL_last_error") :: c_last_error

  interface
    integer(c_int) function iel_module_comm() bind(c, name="IEL_module_comm_f")
      import
    end function
    subroutine iel_clear_error() bind(c, name="IEL_clear_error")
    end subroutine
    subroutine iel_free(data) bind(c, name="free")
      import
      type(c_ptr), value :: data
    end subroutine
    integer(c_int) function iel_wait(request) bind(c, name="IEL_wait")
      import
      type(c_ptr), intent(inout) :: request
    end function
    integer(c_int) function c_test(request, done) bind(c, name="IEL_test")
      import
      type(c_ptr), intent(inout) :: request
      integer(c_int), intent(inout) :: done
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
    integer(c_int) function c_itput(size, tag, server, data, request) bind(c, name="IEL_itput")
      import
      integer(c_size_t), value :: size
      integer(c_int), value :: tag, server
      type(c_ptr), value :: data
      type(c_ptr), intent(out) :: request
    end function
    integer(c_int) function c_dist_itput(size, tag, data, request) bind(c, name="IEL_dist_itput")
      import
      integer(c_size_t), value :: size
      character(kind=c_char), intent(in) :: tag(*)
      type(c_ptr), value :: data
      type(c_ptr), intent(out) :: request
    end function
    integer(c_int) function c_itget(size, tag, server, del, data, request) &
        bind(c, name="IEL_itget")
      import
      type(c_ptr), value :: size, data
      integer(c_int), value :: tag, server
      integer(c_signed_char), value :: del
      type(c_ptr), intent(out) :: request
    end function
    integer(c_int) function c_dist_itget(size, tag, del, data, request) &
        bind(c, name="IEL_dist_itget")
      import
      type(c_ptr), value :: size, data
      character(kind=c_char), intent(in) :: tag(*)
      integer(c_signed_char), value :: del
      type(c_ptr), intent(out) :: request
    end function
  end interface

contains

  function text_at(address) result(text)
    type(c_ptr), intent(in) :: address
    character(:), allocatable :: text
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(address, characters, [c_strlen(address)])
    allocate(character(size(characters)) :: text)
    if (len(text) > 0) text = transfer(characters, text)
  end function

  function running() result(module)
    type(module_info) :: module
    type(exec_info), pointer :: info
    type(module_info), pointer :: modules(:)
    call c_f_pointer(c_current(), info)
    call c_f_pointer(info%modules, modules, [info%num_modules])
    module = modules(info%module_num + 1)
  end function

  ! Indexed from 0, as the ranges in the workflow's file are.
  function iel_shared_bc() result(shared_bc)
    real(c_double), pointer :: shared_bc(:), from_one(:)
    type(exec_info), pointer :: info
    call c_f_pointer(c_current(), info)
    call c_f_pointer(info%shared_bc, from_one, [info%num_shared_bc + 1])
    shared_bc(0:) => from_one
  end function

  integer function iel_argc()
    type(module_info) :: module
    module = running()
    iel_argc = module%mod_argc
  end function

  ! They count from 1. One that is not there is empty.
  function iel_argv(number) result(argument)
    integer, intent(in) :: number
    character(:), allocatable :: argument
    type(module_info) :: module
    type(c_ptr), pointer :: arguments(:)
    module = running()
    call c_f_pointer(module%mod_argv, arguments, [module%mod_argc])
    argument = ""
    if (number >= 1 .and. number <= size(arguments)) argument = text_at(arguments(number))
  end function

  function iel_last_error() result(text)
    character(:), allocatable :: text
    text = text_at(c_last_error())
  end function

  integer function iel_bc_put(module)
    character(*), intent(in) :: module
    iel_bc_put = c_bc_put(c_current(), trim(module) // c_null_char, c_null_ptr)
  end function

  integer function iel_bc_get(module)
    character(*), intent(in) :: module
    iel_bc_get = c_bc_get(c_current(), trim(module) // c_null_char, c_null_ptr)
  end function

  integer function iel_bc_exchange(module)
    character(*), intent(in) :: module
    iel_bc_exchange = c_bc_exchange(c_current(), trim(module) // c_null_char, c_null_ptr)
  end function

  integer function iel_tput(tag, server, data)
    integer, intent(in) :: tag, server
    type(*), dimension(..), contiguous, target, intent(in) :: data
    iel_tput = c_tput(sizeof(data), tag, server, c_loc(data))
  end function

  integer function iel_tput_critical(tag, server, data)
    integer, intent(in) :: tag, server
    type(*), dimension(..), contiguous, target, intent(in) :: data
    iel_tput_critical = c_tput_critical(sizeof(data), tag, server, c_loc(data))
  end function

  integer function iel_dist_tput(tag, data)
    character(*), intent(in) :: tag
    type(*), dimension(..), contiguous, target, intent(in) :: data
    iel_dist_tput = c_dist_tput(sizeof(data), trim(tag) // c_null_char, c_loc(data))
  end function

  integer function iel_dist_tput_critical(tag, data)
    character(*), intent(in) :: tag
    type(*), dimension(..), contiguous, target, intent(in) :: data
    iel_dist_tput_critical = c_dist_tput_critical(sizeof(data), trim(tag) // c_null_char, &
                                                  c_loc(data))
  end function

  ! A section with gaps would be copied to a temporary that ends before the request. It is refused.
  type(c_ptr) function lasting_address(data)
    type(*), dimension(..), target, asynchronous :: data
    lasting_address = c_null_ptr
    if (is_contiguous(data)) lasting_address = c_loc(data)
  end function

  integer function iel_itput(tag, server, data, request)
    integer, intent(in) :: tag, server
    type(*), dimension(..), target, asynchronous :: data
    type(c_ptr), intent(out) :: request
    iel_itput = c_itput(sizeof(data), tag, server, lasting_address(data), request)
  end function

  integer function iel_dist_itput(tag, data, request)
    character(*), intent(in) :: tag
    type(*), dimension(..), target, asynchronous :: data
    type(c_ptr), intent(out) :: request
    iel_dist_itput = c_dist_itput(sizeof(data), trim(tag) // c_null_char, lasting_address(data), &
                                  request)
  end function

  integer function iel_itget(size, tag, server, del, data, request)
    integer(c_size_t), target, asynchronous :: size
    integer, intent(in) :: tag, server
    logical, intent(in) :: del
    type(c_ptr), target, asynchronous :: data
    type(c_ptr), intent(out) :: request
    iel_itget = c_itget(c_loc(size), tag, server, int(merge(1, 0, del), c_signed_char), &
                        c_loc(data), request)
  end function

  integer function iel_dist_itget(size, tag, del, data, request)
    integer(c_size_t), target, asynchronous :: size
    character(*), intent(in) :: tag
    logical, intent(in) :: del
    type(c_ptr), target, asynchronous :: data
    type(c_ptr), intent(out) :: request
    iel_dist_itget = c_dist_itget(c_loc(size), trim(tag) // c_null_char, &
                                  int(merge(1, 0, del), c_signed_char), c_loc(data), request)
  end function

  integer function iel_tget(size, tag, server, del, data)
    integer(c_size_t), target, asynchronous :: size
    integer, intent(in) :: tag, server
    logical, intent(in) :: del
    type(c_ptr), target, asynchronous :: data
    type(c_ptr) :: request
    iel_tget = iel_itget(size, tag, server, del, data, request)
    if (iel_tget == IEL_SUCCESS) iel_tget = iel_wait(request)
  end function

  integer function iel_dist_tget(size, tag, del, data)
    integer(c_size_t), target, asynchronous :: size
    character(*), intent(in) :: tag
    logical, intent(in) :: del
    type(c_ptr), target, asynchronous :: data
    type(c_ptr) :: request
    iel_dist_tget = iel_dist_itget(size, tag, del, data, request)
    if (iel_dist_tget == IEL_SUCCESS) iel_dist_tget = iel_wait(request)
  end function

  integer function iel_test(request, done)
    type(c_ptr), intent(inout) :: request
    logical, intent(out) :: done
    integer(c_int) :: flag
    flag = 0
    iel_test = c_test(request, flag)
    done = flag /= 0
  end function

  integer function iel_tuple_checkpoint(path)
    character(*), intent(in) :: path
    iel_tuple_checkpoint = c_checkpoint(trim(path) // c_null_char)
  end function

  integer function iel_tuple_restore(path)
    character(*), intent(in) :: path
    iel_tuple_restore = c_restore(trim(path) // c_null_char)
  end function

end module
