! A module in Fortran that makes each kind of call. It gives the number of the check that fails.
integer function calls()
  use, intrinsic :: iso_c_binding
  use iel_calls
  use mpi
  implicit none
  real(c_double), pointer :: shared_bc(:), values(:)
  real(c_double), target :: grid(2, 3)
  integer, pointer :: number
  integer(c_size_t), target :: bytes
  type(c_ptr), target :: tuple
  type(c_ptr) :: request
  integer :: ranks, error, i

  calls = 1
  call MPI_Comm_size(iel_module_comm(), ranks, error)
  if (ranks /= 1 .or. iel_argc() /= 2 .or. iel_argv(1) /= "a b" .or. len(iel_argv(2)) /= 0) return

  calls = 2
  shared_bc => iel_shared_bc()
  if (iel_bc_get("added   ") /= IEL_SUCCESS) return
  shared_bc(2:3) = 11 * shared_bc(0:1)
  if (iel_bc_put("added") /= IEL_SUCCESS) return
  if (iel_bc_exchange("nobody") /= IEL_INVALID) return
  if (index(iel_last_error(), "no module 'nobody'") == 0) return
  call iel_clear_error()

  calls = 3
  grid = reshape([(i, i = 1, 6)], [2, 3])
  if (iel_tput(5, 0, grid(2, :)) /= IEL_SUCCESS) return
  if (iel_tget(bytes, 5, 0, .true., tuple) /= IEL_SUCCESS) return
  call c_f_pointer(tuple, values, [bytes / 8])
  if (size(values) /= 3 .or. any(values /= [2, 4, 6])) return
  call iel_free(tuple)

  calls = 4
  if (iel_dist_itput("grid", grid, request) /= IEL_SUCCESS) return
  if (iel_wait(request) /= IEL_SUCCESS) return
  if (iel_dist_tget(bytes, "grid", .true., tuple) /= IEL_SUCCESS) return
  if (bytes /= 48) return
  call iel_free(tuple)
  if (iel_itput(1, 0, grid(1, :), request) /= IEL_INVALID) return
  call iel_clear_error()

  calls = 5
  if (iel_dist_tput_critical("one", 42) /= IEL_SUCCESS) return
  if (iel_tuple_checkpoint("saved") /= IEL_SUCCESS) return
  if (iel_dist_tget(bytes, "one", .false., tuple) /= IEL_SUCCESS) return
  call c_f_pointer(tuple, number)
  if (bytes /= 4 .or. number /= 42) return

  print '(a)', "Fortran is done"
  flush(6)
  calls = IEL_SUCCESS
end function
