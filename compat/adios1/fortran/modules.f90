! The modules of ADIOS 1.13. They only declare, so a program needs no library for them. Those
! that are bound to C take data of any type and rank; descriptors.c has their bodies.

module adios_defs_mod
  implicit none
  integer, parameter :: adios_unknown = -1, adios_byte = 0, adios_short = 1, adios_integer = 2
  integer, parameter :: adios_long = 4, adios_real = 5, adios_double = 6, adios_long_double = 7
  integer, parameter :: adios_string = 9, adios_complex = 10, adios_double_complex = 11
  integer, parameter :: adios_string_array = 12, adios_unsigned_byte = 50, adios_unsigned_short = 51
  integer, parameter :: adios_unsigned_integer = 52, adios_unsigned_long = 54, adios_stat_no = -1
  integer, parameter :: adios_stat_minmax = 0, adios_stat_default = 0, adios_stat_full = 1

  integer, parameter :: adios_read_method_bp = 0, adios_read_method_bp_staged = 1
  integer, parameter :: adios_read_method_bp_aggregate = 1, adios_read_method_dataspaces = 3
  integer, parameter :: adios_read_method_dimes = 4, adios_read_method_flexpath = 5
  integer, parameter :: adios_read_method_icee = 6
  integer, parameter :: adios_lockmode_none = 0, adios_lockmode_current = 1, adios_lockmode_all = 2
  integer, parameter :: adios_selection_type_boundingbox = 0, adios_selection_type_points = 1
  integer, parameter :: adios_selection_type_writeblock = 2, adios_selection_type_auto = 3

  integer, parameter :: err_no_error = 0, err_no_memory = -1, err_file_open_error = -2
  integer, parameter :: err_file_not_found = -3, err_invalid_file_pointer = -4
  integer, parameter :: err_invalid_group = -5, err_invalid_group_struct = -6
  integer, parameter :: err_invalid_varid = -7, err_invalid_varname = -8
  integer, parameter :: err_corrupted_variable = -9, err_invalid_attrid = -10
  integer, parameter :: err_invalid_attrname = -11, err_corrupted_attribute = -12
  integer, parameter :: err_invalid_attribute_reference = -13, err_invalid_timestep = -14
  integer, parameter :: err_no_data_at_timestep = -15, err_time_at_wrong_dimension = -16
  integer, parameter :: err_invalid_read_method = -17, err_connection_failed = -18
  integer, parameter :: err_out_of_bound = -19, err_operation_not_supported = -20
  integer, parameter :: err_end_of_stream = -21, err_step_notready = -22, err_step_disappeared = -23
  integer, parameter :: err_too_many_files = -24, err_file_read_error = -25
  integer, parameter :: err_invalid_file_mode = -100, err_invalid_file_version = -101
  integer, parameter :: err_invalid_data = -102, err_buffer_overflow = -103
  integer, parameter :: err_too_many_variables = -104, err_invalid_write_method = -105
  integer, parameter :: err_write_error = -106, err_unspecified = -1000
end module

module adios_write_mod
  use adios_defs_mod
  implicit none
  interface
    subroutine adios_init(config, comm, err)
      character(*) :: config
      integer :: comm, err
    end subroutine
    subroutine adios_init_noxml(comm, err)
      integer :: comm, err
    end subroutine
    subroutine adios_finalize(mype, err)
      integer :: mype, err
    end subroutine
    subroutine adios_open(fd, group_name, filename, mode, comm, err)
      integer(8) :: fd
      character(*) :: group_name, filename, mode
      integer :: comm, err
    end subroutine
    subroutine adios_group_size(fd, data_size, total_size, err)
      integer(8) :: fd, data_size, total_size
      integer :: err
    end subroutine
    subroutine adios_write(fd, varname, data, err) &
        bind(c, name="weir_adios1_f_write")
      use iso_c_binding, only: c_char, c_int, c_int64_t
      integer(c_int64_t) :: fd
      character(*, c_char) :: varname
      type(*) :: data(..)
      integer(c_int) :: err
    end subroutine
    subroutine adios_write_byid(fd, id, data, err) &
        bind(c, name="weir_adios1_f_write_byid")
      use iso_c_binding, only: c_int, c_int64_t
      integer(c_int64_t) :: fd, id
      type(*) :: data(..)
      integer(c_int) :: err
    end subroutine
    subroutine adios_read(fd, varname, buffer, buffer_size, err) &
        bind(c, name="weir_adios1_f_read")
      use iso_c_binding, only: c_char, c_int, c_int64_t
      integer(c_int64_t) :: fd, buffer_size
      character(*, c_char) :: varname
      type(*) :: buffer(..)
      integer(c_int) :: err
    end subroutine
    subroutine adios_set_path(fd, path, err)
      integer(8) :: fd
      character(*) :: path
      integer :: err
    end subroutine
    subroutine adios_set_path_var(fd, path, varname, err)
      integer(8) :: fd
      character(*) :: path, varname
      integer :: err
    end subroutine
    subroutine adios_close(fd, err)
      integer(8) :: fd
      integer :: err
    end subroutine
    subroutine adios_start_calculation(err)
      integer :: err
    end subroutine
    subroutine adios_stop_calculation(err)
      integer :: err
    end subroutine
    subroutine adios_end_iteration(err)
      integer :: err
    end subroutine
    subroutine adios_timing_write_xml(fd, filename, err)
      integer(8) :: fd
      character(*) :: filename
      integer :: err
    end subroutine
    subroutine adios_allocate_buffer(sizemb, err)
      integer :: sizemb, err
    end subroutine
    subroutine adios_set_max_buffer_size(sizemb)
      integer :: sizemb
    end subroutine
    subroutine adios_declare_group(id, groupname, time_index, stats_flag, err)
      integer(8) :: id
      character(*) :: groupname, time_index
      integer :: stats_flag, err
    end subroutine
    subroutine adios_select_method(group_id, method, parameters, base_path, err)
      integer(8) :: group_id
      character(*) :: method, parameters, base_path
      integer :: err
    end subroutine
    subroutine adios_set_time_aggregation(group_id, buffersize, sync_group_id, err)
      integer(8) :: group_id, buffersize, sync_group_id
      integer :: err
    end subroutine
    subroutine adios_define_var(group_id, varname, path, vartype, dimensions, &
        global_dimensions, local_offsets, id)
      integer(8) :: group_id, id
      character(*) :: varname, path, dimensions, global_dimensions, local_offsets
      integer :: vartype
    end subroutine
    subroutine adios_delete_vardefs(group_id, err)
      integer(8) :: group_id
      integer :: err
    end subroutine
    subroutine adios_set_transform(var_id, transform_method, err)
      integer(8) :: var_id
      character(*) :: transform_method
      integer :: err
    end subroutine
    subroutine adios_define_attribute(group_id, attrname, path, attrtype, value, varname, err)
      integer(8) :: group_id
      character(*) :: attrname, path, value, varname
      integer :: attrtype, err
    end subroutine
    subroutine adios_define_attribute_byvalue(group_id, attrname, path, nelems, values, err) &
        bind(c, name="weir_adios1_f_define_attribute")
      use iso_c_binding, only: c_char, c_int, c_int64_t
      integer(c_int64_t) :: group_id
      character(*, c_char) :: attrname, path
      integer(c_int) :: nelems, err
      type(*) :: values(..)
    end subroutine
    subroutine adios_delete_attrdefs(group_id, err)
      integer(8) :: group_id
      integer :: err
    end subroutine
    subroutine adios_define_schema_version(group_id, schema_version)
      integer(8) :: group_id
      character(*) :: schema_version
    end subroutine
    subroutine adios_define_var_mesh(group_id, varname, meshname)
      integer(8) :: group_id
      character(*) :: varname, meshname
    end subroutine
    subroutine adios_define_var_centering(group_id, varname, centering)
      integer(8) :: group_id
      character(*) :: varname, centering
    end subroutine
    subroutine adios_define_var_timesteps(timesteps, group_id, name)
      character(*) :: timesteps, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_var_timescale(timescale, group_id, name)
      character(*) :: timescale, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_var_timeseriesformat(timeseries, group_id, name)
      character(*) :: timeseries, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_var_hyperslab(hyperslab, group_id, name)
      character(*) :: hyperslab, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_file(group_id, name, file)
      integer(8) :: group_id
      character(*) :: name, file
    end subroutine
    subroutine adios_define_mesh_group(group, group_id, name)
      character(*) :: group, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_timevarying(timevarying, group_id, name)
      character(*) :: timevarying, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_timesteps(timesteps, group_id, name)
      character(*) :: timesteps, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_timescale(timescale, group_id, name)
      character(*) :: timescale, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_timeseriesformat(timeseries, group_id, name)
      character(*) :: timeseries, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_uniform(dimensions, origin, spacing, maximum, nspace, &
        group_id, name)
      character(*) :: dimensions, origin, spacing, maximum, nspace, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_rectilinear(dimensions, coordinates, nspace, group_id, name)
      character(*) :: dimensions, coordinates, nspace, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_structured(dimensions, points, nspace, group_id, name)
      character(*) :: dimensions, points, nspace, name
      integer(8) :: group_id
    end subroutine
    subroutine adios_define_mesh_unstructured(points, data, count, cell_type, npoints, nspace, &
        group_id, name)
      character(*) :: points, data, count, cell_type, npoints, nspace, name
      integer(8) :: group_id
    end subroutine
  end interface
end module

module adios_read_mod
  use adios_defs_mod
  implicit none
  interface
    subroutine adios_errmsg(msg)
      character(*) :: msg
    end subroutine
    subroutine adios_read_init_method(method, comm, parameters, err)
      integer :: method, comm, err
      character(*) :: parameters
    end subroutine
    subroutine adios_read_finalize_method(method, err)
      integer :: method, err
    end subroutine
    subroutine adios_read_open(fp, fname, method, comm, lockmode, timeout_sec, err)
      integer(8) :: fp
      character(*) :: fname
      integer :: method, comm, lockmode, err
      real :: timeout_sec
    end subroutine
    subroutine adios_read_open_stream(fp, fname, method, comm, lockmode, timeout_sec, err)
      integer(8) :: fp
      character(*) :: fname
      integer :: method, comm, lockmode, err
      real :: timeout_sec
    end subroutine
    subroutine adios_read_open_file(fp, fname, method, comm, err)
      integer(8) :: fp
      character(*) :: fname
      integer :: method, comm, err
    end subroutine
    subroutine adios_advance_step(fp, last, timeout_sec, err)
      integer(8) :: fp
      integer :: last, err
      real :: timeout_sec
    end subroutine
    subroutine adios_release_step(fp, err)
      integer(8) :: fp
      integer :: err
    end subroutine
    subroutine adios_read_close(fp, err)
      integer(8) :: fp
      integer :: err
    end subroutine
    subroutine adios_reset_dimension_order(fp, flag)
      integer(8) :: fp
      integer :: flag
    end subroutine
    subroutine adios_inq_file(fp, vars_count, attrs_count, current_step, last_step, err)
      integer(8) :: fp
      integer :: vars_count, attrs_count, current_step, last_step, err
    end subroutine
    subroutine adios_inq_varnames(fp, vnamelist, err)
      integer(8) :: fp
      character(*) :: vnamelist(*)
      integer :: err
    end subroutine
    subroutine adios_inq_attrnames(fp, anamelist, err)
      integer(8) :: fp
      character(*) :: anamelist(*)
      integer :: err
    end subroutine
    subroutine adios_inq_ngroups(fp, groups_count, err)
      integer(8) :: fp
      integer :: groups_count, err
    end subroutine
    subroutine adios_inq_groupnames(fp, gnamelist, err)
      integer(8) :: fp
      character(*) :: gnamelist(*)
      integer :: err
    end subroutine
    subroutine adios_group_view(fp, groupid, err)
      integer(8) :: fp
      integer :: groupid, err
    end subroutine
    subroutine adios_inq_var(fp, varname, vartype, nsteps, ndim, dims, err)
      integer(8) :: fp, dims(*)
      character(*) :: varname
      integer :: vartype, nsteps, ndim, err
    end subroutine
    subroutine adios_inq_attr(fp, attrname, attrtype, attrsize, err)
      integer(8) :: fp
      character(*) :: attrname
      integer :: attrtype, attrsize, err
    end subroutine
    subroutine adios_get_scalar(fp, varname, data, err) &
        bind(c, name="weir_adios1_f_get_scalar")
      use iso_c_binding, only: c_char, c_int, c_int64_t
      integer(c_int64_t) :: fp
      character(*, c_char) :: varname
      type(*) :: data(..)
      integer(c_int) :: err
    end subroutine
    subroutine adios_get_attr(fp, attrname, attr, err) &
        bind(c, name="weir_adios1_f_get_attr")
      use iso_c_binding, only: c_char, c_int, c_int64_t
      integer(c_int64_t) :: fp
      character(*, c_char) :: attrname
      type(*) :: attr(..)
      integer(c_int) :: err
    end subroutine
    subroutine adios_get_statistics(fp, varname, value, gmin, gmax, gavg, gstd_dev, mins, &
        maxs, avgs, std_devs, err) &
        bind(c, name="weir_adios1_f_get_statistics")
      use iso_c_binding, only: c_char, c_double, c_int, c_int64_t
      integer(c_int64_t) :: fp
      character(*, c_char) :: varname
      type(*) :: value(..), gmin(..), gmax(..), mins(..), maxs(..)
      real(c_double) :: gavg, gstd_dev, avgs(*), std_devs(*)
      integer(c_int) :: err
    end subroutine
    subroutine adios_schedule_read(fp, sel, varname, from_step, nsteps, data, err) &
        bind(c, name="weir_adios1_f_schedule_read")
      use iso_c_binding, only: c_char, c_int, c_int64_t
      integer(c_int64_t) :: fp, sel
      character(*, c_char) :: varname
      integer(c_int) :: from_step, nsteps, err
      type(*) :: data(..)
    end subroutine
    subroutine adios_perform_reads(fp, err)
      integer(8) :: fp
      integer :: err
    end subroutine
    subroutine adios_selection_boundingbox(sel, ndim, start, count)
      integer(8) :: sel, start(*), count(*)
      integer :: ndim
    end subroutine
    subroutine adios_selection_points(sel, ndim, npoints, points)
      integer(8) :: sel, npoints, points(*)
      integer :: ndim
    end subroutine
    subroutine adios_selection_writeblock(sel, index)
      integer(8) :: sel
      integer :: index
    end subroutine
    subroutine adios_selection_auto(sel, hints)
      integer(8) :: sel
      character(*) :: hints
    end subroutine
    subroutine adios_selection_delete(sel)
      integer(8) :: sel
    end subroutine
    subroutine adios_selection_get_type(sel, seltype)
      integer(8) :: sel
      integer :: seltype
    end subroutine
    subroutine adios_selection_get_ndim(sel, ndim)
      integer(8) :: sel
      integer :: ndim
    end subroutine
    subroutine adios_selection_get_boundingbox(sel, start, count)
      integer(8) :: sel, start(*), count(*)
    end subroutine
    subroutine adios_selection_get_npoints(sel, npoints)
      integer(8) :: sel, npoints
    end subroutine
    subroutine adios_selection_get_points(sel, points, from_index, npoints)
      integer(8) :: sel, points(*), from_index, npoints
    end subroutine
    subroutine adios_selection_get_index(sel, index)
      integer(8) :: sel
      integer :: index
    end subroutine
    subroutine adios_selection_get_hints(sel, hints)
      integer(8) :: sel
      character(*) :: hints
    end subroutine
  end interface
end module

module adios_query_mod
  use adios_read_mod
  implicit none
  integer, parameter :: adios_query_method_minmax = 0, adios_query_method_fastbit = 1
  integer, parameter :: adios_query_method_alacrity = 2, adios_query_op_and = 0
  integer, parameter :: adios_query_op_or = 1, adios_lt = 0, adios_lteq = 1, adios_gt = 2
  integer, parameter :: adios_gteq = 3, adios_eq = 4, adios_ne = 5
  interface
    subroutine adios_query_create(f, sel, varname, pred, value, q)
      integer(8) :: f, sel, q
      character(*) :: varname, value
      integer :: pred
    end subroutine
    subroutine adios_query_combine(q1, op, q2, q)
      integer(8) :: q1, q2, q
      integer :: op
    end subroutine
    subroutine adios_query_set_method(q, method)
      integer(8) :: q
      integer :: method
    end subroutine
    subroutine adios_query_evaluate(q, sel_outboundary, timestep, batchsize, sel_result, err)
      integer(8) :: q, sel_outboundary, batchsize, sel_result
      integer :: timestep, err
    end subroutine
    subroutine adios_query_free(q)
      integer(8) :: q
    end subroutine
    logical function adios_query_is_method_available(method)
      integer :: method
    end function
    integer(8) function adios_query_estimate(q, timestep)
      integer(8) :: q
      integer :: timestep
    end function
  end interface
end module
