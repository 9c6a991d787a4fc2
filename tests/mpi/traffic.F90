! SPDX-License-Identifier: GPL-2.0-only OR MIT
! Two ranks' traffic that test_mpi.py knows, through "use mpi" or, with -DF08, "use mpi_f08".
program traffic
#ifdef F08
  use mpi_f08
#define IERROR
  type(MPI_Request) :: request
#else
  use mpi
#define IERROR , ierror
  integer :: request
#endif
  integer :: rank, ierror = -1
  double precision :: sent(300) = 1, received(300) = 0

  call MPI_Init(ierror)
  if (ierror /= MPI_SUCCESS) error stop
  call MPI_Comm_rank(MPI_COMM_WORLD, rank IERROR)
  call MPI_Send_init(sent, 300, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, request IERROR)
  call MPI_Start(request IERROR)
  call MPI_Recv(received, 300, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, &
                MPI_STATUS_IGNORE IERROR)
  call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
  call MPI_Request_free(request IERROR)
  call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, received, 5, MPI_DOUBLE_PRECISION, &
                     MPI_COMM_WORLD IERROR)
  call MPI_Allreduce(MPI_IN_PLACE, received, 2, MPI_DOUBLE_PRECISION, MPI_SUM, &
                     MPI_COMM_WORLD IERROR)
  if (received(1) /= 2) error stop
  call MPI_Finalize(ierror)
end program
