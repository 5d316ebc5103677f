! Uses the modules of ADIOS 1.13 and prints what they give, to compare the two libraries.
program tour
  use adios_write_mod
  use adios_read_mod
  implicit none
  integer(8) :: group, file, id, box, total, dims(2)
  integer :: err, step, i, variables, attributes, first, last, kind, steps, ndim, bytes, columns
  integer :: primes(3) = 0
  integer(8) :: start(2), count(2), points(4) = [1, 2, 3, 4]
  real(8) :: t(3, 4), part(2, 2, 2), scale, value, least, most, mean, deviation, each(3, 4)
  character(16) :: label, names(16)

  call adios_init_noxml(0, err)
  call adios_declare_group(group, "fields", "", adios_stat_full, err)
  call adios_select_method(group, "POSIX", "", "", err)
  call adios_define_var(group, "columns", "", adios_integer, "", "", "", id)
  call adios_define_var(group, "label", "", adios_string, "", "", "", id)
  call adios_define_var(group, "every_other", "", adios_double, "2,2", "2,2", "0,0", id)
  call adios_define_var(group, "T", "", adios_double, "3,columns", "3,columns", "0,0", id)
  call adios_define_attribute(group, "units", "T", adios_string, "K", "", err)
  call adios_define_attribute(group, "scale", "", adios_double, "0.5", "", err)
  call adios_define_attribute_byvalue(group, "primes", "", 3, [2, 3, 5], err)
  do step = 0, 2
    t = reshape([(100 * step + i, i = 1, 12)], [3, 4])
    call adios_open(file, "fields", "tour.bp   ", merge("w", "a", step == 0), 0, err)
    call adios_group_size(file, 200_8, total, err)
    call adios_write(file, "columns", 4, err)
    call adios_write(file, "label", "warm", err)
    call adios_write(file, "every_other", t(1:3:2, 2:4:2), err)
    call adios_write_byid(file, id, t, err)
    call adios_close(file, err)
    print *, "close", err
  end do
  call adios_finalize(0, err)

  call adios_read_init_method(adios_read_method_bp, 0, "", err)
  call adios_read_open_file(file, "tour.bp", adios_read_method_bp, 0, err)
  call adios_inq_file(file, variables, attributes, first, last, err)
  call adios_inq_varnames(file, names, err)
  print *, first, last, pack(names(:variables), index(names(:variables), "__adios") == 0)
  call adios_inq_var(file, "T", kind, steps, ndim, dims, err)
  print *, kind, steps, dims(:ndim)
  call adios_get_scalar(file, "columns", columns, err)
  label = ""
  call adios_get_scalar(file, "label", label, err)
  print *, columns, label(:4)
  call adios_inq_attr(file, "primes", kind, bytes, err)
  call adios_get_attr(file, "primes", primes(1), err)
  call adios_get_attr(file, "scale", scale, err)
  print *, kind, bytes, primes, scale
  call adios_get_statistics(file, "T", value, least, most, mean, deviation, each(:, 1), &
                            each(:, 2), each(:, 3), each(:, 4), err)
  print "(5f9.3)", value, least, most, mean, deviation
  ! ADIOS leaves these at zero.
  write (0, "(12f8.2)") each

  call adios_selection_points(box, 2, 2_8, points)
  call adios_selection_get_type(box, kind)
  call adios_selection_get_npoints(box, total)
  call adios_selection_get_points(box, start, 0_8, 1_8)
  print *, kind, total, start
  call adios_selection_delete(box)
  call adios_selection_auto(box, "any")
  call adios_selection_get_hints(box, label)
  print *, label
  call adios_selection_delete(box)
  call adios_selection_boundingbox(box, 2, [1_8, 2_8], [2_8, 2_8])
  call adios_selection_get_ndim(box, ndim)
  call adios_selection_get_boundingbox(box, start, count)
  print *, ndim, start, count
  call adios_schedule_read(file, box, "T", 1, 2, part, err)
  call adios_perform_reads(file, err)
  print *, part
  call adios_selection_delete(box)
  call adios_selection_writeblock(box, 0)
  call adios_selection_get_index(box, i)
  print *, i
  call adios_schedule_read(file, box, "every_other", 2, 1, part, err)
  call adios_perform_reads(file, err)
  print *, part(:, :, 1)
  call adios_selection_delete(box)
  call adios_inq_var(file, "absent", kind, steps, ndim, dims, err)
  print *, err
  call adios_read_close(file, err)
  call adios_read_finalize_method(adios_read_method_bp, err)
end program
