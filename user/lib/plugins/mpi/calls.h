/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The calls that are profiled. This file is included once for each use of the list, with
 *
 *	CALL(Name, name, (C parameters), (their names), what it sent)
 *
 * The last is evaluated after a call that succeeded. It reads arguments through INT(), TYPE(),
 * COMM(), REQUEST() and IN_PLACE(), so that it serves C and Fortran alike.
 */

/* clang-format off */
#define NOTHING			((void)0)
#define BYTES(count, type)	payload_size(INT(count), TYPE(type))
#define SENT(bytes)		profile_message(call, bytes)
#define SENT_IF(is_sent, bytes)	((is_sent) ? SENT(bytes) : NOTHING)
#define SENT_TO(dest, count, type) SENT_IF(INT(dest) != MPI_PROC_NULL, BYTES(count, type))

#define BUFFER	const void *buf, int count, MPI_Datatype type
#define ROOM	void *buf, int count, MPI_Datatype type
#define SOURCE	const void *sbuf, int scount, MPI_Datatype stype
#define SOURCES	const void *sbuf, const int *scounts, const int *sdispls, MPI_Datatype stype
#define TARGET	void *rbuf, int rcount, MPI_Datatype rtype
#define TARGETS	void *rbuf, const int *rcounts, const int *rdispls, MPI_Datatype rtype
#define OPERANDS const void *sbuf, void *rbuf, int count, MPI_Datatype type, MPI_Op op
#define LIST(...) __VA_ARGS__

/* Point to point */

#define SEND(Name, name, Iname, iname) \
	CALL(Name, name, (BUFFER, int dest, int tag, MPI_Comm comm), \
	     (buf, count, type, dest, tag, comm), SENT_TO(dest, count, type)) \
	CALL(Iname, iname, (BUFFER, int dest, int tag, MPI_Comm comm, MPI_Request *request), \
	     (buf, count, type, dest, tag, comm, request), SENT_TO(dest, count, type)) \
	CALL(Name##_init, name##_init, \
	     (BUFFER, int dest, int tag, MPI_Comm comm, MPI_Request *request), \
	     (buf, count, type, dest, tag, comm, request), \
	     INT(dest) != MPI_PROC_NULL ? persistent_add(REQUEST(request, 0), BYTES(count, type)) : \
					  NOTHING)
SEND(Send, send, Isend, isend)
SEND(Ssend, ssend, Issend, issend)
SEND(Bsend, bsend, Ibsend, ibsend)
SEND(Rsend, rsend, Irsend, irsend)
CALL(Start, start, (MPI_Request *request), (request), persistent_start(call, REQUEST(request, 0)))
CALL(Startall, startall, (int count, MPI_Request *requests), (count, requests),
     for (int i = 0; i < INT(count); i++) persistent_start(call, REQUEST(requests, i)))
CALL(Sendrecv, sendrecv,
     (SOURCE, int dest, int stag, TARGET, int source, int rtag, MPI_Comm comm, MPI_Status *status),
     (sbuf, scount, stype, dest, stag, rbuf, rcount, rtype, source, rtag, comm, status),
     SENT_TO(dest, scount, stype))
CALL(Sendrecv_replace, sendrecv_replace,
     (ROOM, int dest, int stag, int source, int rtag, MPI_Comm comm, MPI_Status *status),
     (buf, count, type, dest, stag, source, rtag, comm, status), SENT_TO(dest, count, type))
CALL(Recv, recv, (ROOM, int source, int tag, MPI_Comm comm, MPI_Status *status),
     (buf, count, type, source, tag, comm, status), NOTHING)
CALL(Irecv, irecv, (ROOM, int source, int tag, MPI_Comm comm, MPI_Request *request),
     (buf, count, type, source, tag, comm, request), NOTHING)
CALL(Mrecv, mrecv, (ROOM, MPI_Message *message, MPI_Status *status),
     (buf, count, type, message, status), NOTHING)
CALL(Probe, probe, (int source, int tag, MPI_Comm comm, MPI_Status *status),
     (source, tag, comm, status), NOTHING)
CALL(Iprobe, iprobe, (int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
     (source, tag, comm, flag, status), NOTHING)
CALL(Mprobe, mprobe, (int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status),
     (source, tag, comm, message, status), NOTHING)

/* Waits */

CALL(Wait, wait, (MPI_Request *request, MPI_Status *status), (request, status), NOTHING)
CALL(Waitall, waitall, (int count, MPI_Request *requests, MPI_Status *statuses),
     (count, requests, statuses), NOTHING)
CALL(Waitany, waitany, (int count, MPI_Request *requests, int *index, MPI_Status *status),
     (count, requests, index, status), NOTHING)
CALL(Waitsome, waitsome,
     (int count, MPI_Request *requests, int *nr_done, int *indices, MPI_Status *statuses),
     (count, requests, nr_done, indices, statuses), NOTHING)
CALL(Test, test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status),
     NOTHING)
CALL(Testall, testall, (int count, MPI_Request *requests, int *flag, MPI_Status *statuses),
     (count, requests, flag, statuses), NOTHING)
CALL(Testany, testany,
     (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status),
     (count, requests, index, flag, status), NOTHING)
CALL(Testsome, testsome,
     (int count, MPI_Request *requests, int *nr_done, int *indices, MPI_Status *statuses),
     (count, requests, nr_done, indices, statuses), NOTHING)

/* Collectives. Arguments that MPI ignores on a rank may hold anything, and are not looked at. */

#define COLLECTIVE(Name, name, parameters, names, sent) \
	CALL(Name, name, parameters, names, sent) \
	CALL(I##name, i##name, (LIST parameters, MPI_Request *request), (LIST names, request), sent)
#define IS_ROOT		payload_is_root(INT(root), COMM(comm))
#define SENDS_TO_ROOT	(INT(root) != MPI_ROOT && INT(root) != MPI_PROC_NULL)
#define PEERS		payload_peers(COMM(comm))
#define OWN_BLOCK	(IN_PLACE(sbuf) ? BYTES(rcount, rtype) : BYTES(scount, stype))
#define OWN_BLOCK_V \
	(IN_PLACE(sbuf) ? payload_size(((const int *)rcounts)[payload_rank(COMM(comm))], TYPE(rtype)) : \
			  BYTES(scount, stype))
#define ALL_BLOCKS(counts, number, type) payload_size(payload_sum(counts, number), TYPE(type))

COLLECTIVE(Barrier, barrier, (MPI_Comm comm), (comm), NOTHING)
COLLECTIVE(Bcast, bcast, (ROOM, int root, MPI_Comm comm), (buf, count, type, root, comm),
	   SENT_IF(IS_ROOT, BYTES(count, type)))
COLLECTIVE(Reduce, reduce, (OPERANDS, int root, MPI_Comm comm),
	   (sbuf, rbuf, count, type, op, root, comm), SENT_IF(SENDS_TO_ROOT, BYTES(count, type)))
COLLECTIVE(Allreduce, allreduce, (OPERANDS, MPI_Comm comm), (sbuf, rbuf, count, type, op, comm),
	   SENT(BYTES(count, type)))
COLLECTIVE(Scan, scan, (OPERANDS, MPI_Comm comm), (sbuf, rbuf, count, type, op, comm),
	   SENT(BYTES(count, type)))
COLLECTIVE(Exscan, exscan, (OPERANDS, MPI_Comm comm), (sbuf, rbuf, count, type, op, comm),
	   SENT(BYTES(count, type)))
COLLECTIVE(Reduce_scatter_block, reduce_scatter_block, (OPERANDS, MPI_Comm comm),
	   (sbuf, rbuf, count, type, op, comm), SENT(BYTES(count, type) * payload_ranks(COMM(comm))))
COLLECTIVE(Reduce_scatter, reduce_scatter,
	   (const void *sbuf, void *rbuf, const int *counts, MPI_Datatype type, MPI_Op op, MPI_Comm comm),
	   (sbuf, rbuf, counts, type, op, comm),
	   SENT(ALL_BLOCKS(counts, payload_ranks(COMM(comm)), type)))
COLLECTIVE(Gather, gather, (SOURCE, TARGET, int root, MPI_Comm comm),
	   (sbuf, scount, stype, rbuf, rcount, rtype, root, comm), SENT_IF(SENDS_TO_ROOT, OWN_BLOCK))
COLLECTIVE(Gatherv, gatherv, (SOURCE, TARGETS, int root, MPI_Comm comm),
	   (sbuf, scount, stype, rbuf, rcounts, rdispls, rtype, root, comm),
	   SENT_IF(SENDS_TO_ROOT, OWN_BLOCK_V))
COLLECTIVE(Allgather, allgather, (SOURCE, TARGET, MPI_Comm comm),
	   (sbuf, scount, stype, rbuf, rcount, rtype, comm), SENT(OWN_BLOCK))
COLLECTIVE(Allgatherv, allgatherv, (SOURCE, TARGETS, MPI_Comm comm),
	   (sbuf, scount, stype, rbuf, rcounts, rdispls, rtype, comm), SENT(OWN_BLOCK_V))
COLLECTIVE(Scatter, scatter, (SOURCE, TARGET, int root, MPI_Comm comm),
	   (sbuf, scount, stype, rbuf, rcount, rtype, root, comm),
	   SENT_IF(IS_ROOT, BYTES(scount, stype) * PEERS))
COLLECTIVE(Scatterv, scatterv, (SOURCES, TARGET, int root, MPI_Comm comm),
	   (sbuf, scounts, sdispls, stype, rbuf, rcount, rtype, root, comm),
	   SENT_IF(IS_ROOT, ALL_BLOCKS(scounts, PEERS, stype)))
COLLECTIVE(Alltoall, alltoall, (SOURCE, TARGET, MPI_Comm comm),
	   (sbuf, scount, stype, rbuf, rcount, rtype, comm), SENT(OWN_BLOCK * PEERS))
COLLECTIVE(Alltoallv, alltoallv, (SOURCES, TARGETS, MPI_Comm comm),
	   (sbuf, scounts, sdispls, stype, rbuf, rcounts, rdispls, rtype, comm),
	   SENT(IN_PLACE(sbuf) ? ALL_BLOCKS(rcounts, PEERS, rtype) : ALL_BLOCKS(scounts, PEERS, stype)))
COLLECTIVE(Alltoallw, alltoallw,
	   (const void *sbuf, const int *scounts, const int *sdispls, const MPI_Datatype *stypes,
	    void *rbuf, const int *rcounts, const int *rdispls, const MPI_Datatype *rtypes, MPI_Comm comm),
	   (sbuf, scounts, sdispls, stypes, rbuf, rcounts, rdispls, rtypes, comm),
	   SENT(IN_PLACE(sbuf) ? payload_mixed(rcounts, rtypes, PEERS, type_at) :
				 payload_mixed(scounts, stypes, PEERS, type_at)))
CALL(Comm_dup, comm_dup, (MPI_Comm comm, MPI_Comm *made), (comm, made), NOTHING)
CALL(Comm_split, comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made),
     (comm, colour, key, made), NOTHING)

/* One-sided */

#define WINDOW int rank, MPI_Aint displ, int tcount, MPI_Datatype ttype
CALL(Put, put, (BUFFER, WINDOW, MPI_Win win), (buf, count, type, rank, displ, tcount, ttype, win),
     SENT_TO(rank, count, type))
CALL(Get, get, (ROOM, WINDOW, MPI_Win win), (buf, count, type, rank, displ, tcount, ttype, win),
     SENT_TO(rank, count, type))
CALL(Accumulate, accumulate, (BUFFER, WINDOW, MPI_Op op, MPI_Win win),
     (buf, count, type, rank, displ, tcount, ttype, op, win), SENT_TO(rank, count, type))
CALL(Win_fence, win_fence, (int mode, MPI_Win win), (mode, win), NOTHING)
CALL(Win_lock, win_lock, (int kind, int rank, int mode, MPI_Win win), (kind, rank, mode, win), NOTHING)
CALL(Win_unlock, win_unlock, (int rank, MPI_Win win), (rank, win), NOTHING)
CALL(Win_flush, win_flush, (int rank, MPI_Win win), (rank, win), NOTHING)
CALL(Win_flush_all, win_flush_all, (MPI_Win win), (win), NOTHING)
/* clang-format on */

#undef CALL
