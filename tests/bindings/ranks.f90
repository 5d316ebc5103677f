! Each rank writes a column to a stream, and to a file with the other kind of communicator.
program ranks
  use mpi_f08
  use weir
  use weir_mpi
  implicit none
  integer :: rank, count

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, count)
  call write_to("stream:live", weir_mpi_group(MPI_COMM_WORLD))
  call write_to("run.weir", weir_mpi_group(MPI_COMM_WORLD%MPI_VAL))
  call MPI_Finalize()

contains

  subroutine write_to(name, group)
    character(*), intent(in) :: name
    type(weir_group), intent(in) :: group
    type(weir_writer) :: writer
    integer :: column(2, 1)
    column(:, 1) = [10*rank, 10*rank + 1]
    call weir_writer_open(writer, name, group)
    call weir_write(writer, "a", column, shape=[2, count], offset=[0, rank])
    call weir_write(writer, "b", column, joined=.true.)
    call weir_commit(writer)
    call weir_writer_close(writer)
  end subroutine
end program
