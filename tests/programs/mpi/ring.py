"""The calls of ring.c. mpi4py loads MPI late, and uses large counts if the loader finds them."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
rank = world.rank
assert world.size == 2
out, room, total = array("d", [rank + 1] * 20), array("d", [0] * 20), array("i", [1])
reverse = world.Split(0, -rank)
for _ in range(3):
    receive = reverse.Irecv(room, MPI.ANY_SOURCE, 7)
    send = reverse.Isend([out, 10 * (rank + 1), MPI.DOUBLE], rank, 7)
    MPI.Request.Waitall([receive, send])
    world.Allreduce(MPI.IN_PLACE, total)
assert total[0] == 8
reverse.Sendrecv_replace(out[:2], rank, 0, rank, 0)
world.Allgatherv(out[: rank + 1], [room, ([1, 2], [0, 1]), MPI.DOUBLE])
assert list(room[:3]) == [1, 2, 2]
file = MPI.File.Open(world, "data", MPI.MODE_CREATE | MPI.MODE_WRONLY)
file.Write_at_all(40 * rank, out[:5])
file.Close()
reverse.Free()
