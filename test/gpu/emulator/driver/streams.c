// Streams and events. Work runs as late as CUDA allows: only once the host waits for it, or for
// something that is ordered after it. So a missing wait gives a wrong result every time.
#include "../emulator.h"
#include <time.h>

typedef struct Work {
  struct Work *next;
  Action *action;
  void *payload;
  bool is_bookkeeping;
} Work;

struct CUstream_st {
  Object object;
  unsigned flags;
  uint64_t queued, done, last_pageable_copy;
  Work *first, *last;
};

// The point in a stream after so many pieces of work.
typedef struct { CUstream stream; uint64_t count; } Mark;

struct CUevent_st {
  Object object;
  unsigned flags;
  Mark mark;
  double milliseconds;
};

static struct CUstream_st legacy[MAX_DEVICES];
static __thread CUstream per_thread[MAX_DEVICES];
static LIST(CUstream) busy;  // Those with work to do, destroyed or not.

static bool is_legacy(CUstream stream) { return stream == &legacy[stream->object.device]; }
static Mark end_of(CUstream stream) { return (Mark){stream, stream->queued}; }
static bool is_reached(Mark mark) { return !mark.stream || mark.stream->done >= mark.count; }

static CUresult reach(Mark mark) {
  CUstream stream = mark.stream;
  while (!is_reached(mark)) {
    Work *work = stream->first;
    if (!sticky_error || work->is_bookkeeping) {
      CUresult status = work->action(work->payload, stream->object.device);
      sticky_error = sticky_error ?: status;
    }
    stream->done++;
    if (!(stream->first = work->next))
      EACH(other, busy) if (*other == stream) *other = busy.at[--busy.count];
    free(work->payload);
    free(work);
  }
  return sticky_error;
}

static CUresult wait_for_mark(void *mark, int) { return reach(*(Mark *)mark); }

static void append(CUstream stream, Action *action, void *payload, bool is_bookkeeping) {
  Work *work = BOXED(Work, NULL, action, payload, is_bookkeeping);
  if (!stream->first) APPEND(busy, stream);
  stream->last = *(stream->first ? &stream->last->next : &stream->first) = work;
  stream->queued++;
}

// The legacy stream and the blocking streams of its device wait for each other.
static void order_implicitly(CUstream stream) {
  for (size_t i = 0; i < busy.count; i++) {
    CUstream other = busy.at[i];
    if (other->object.device == stream->object.device && is_legacy(other) != is_legacy(stream) &&
        !((other->flags | stream->flags) & CU_STREAM_NON_BLOCKING))
      append(stream, wait_for_mark, BOXED(Mark, other, other->queued), true);
  }
}

void enqueue(CUstream stream, Action *action, void *payload) {
  order_implicitly(stream);
  append(stream, action, payload, false);
}

void enqueue_bookkeeping(CUstream stream, Action *action, void *payload) {
  order_implicitly(stream);
  append(stream, action, payload, true);
}

CUresult finish_stream(CUstream stream) {
  if (is_legacy(stream)) order_implicitly(stream);
  return reach(end_of(stream));
}

// The stream that became busy last goes first, which is the order that nobody counts on.
CUresult finish_device(int device) {
  for (size_t i = busy.count; i--;)
    if (busy.at[i]->object.device == device) {
      reach(end_of(busy.at[i]));
      i = busy.count;
    }
  return sticky_error;
}

void note_pageable_copy(CUstream stream) { stream->last_pageable_copy = stream->queued; }

void finish_pageable_copies(void) {
  for (size_t i = busy.count; i--;) {
    Mark mark = {busy.at[i], busy.at[i]->last_pageable_copy};
    if (!is_reached(mark)) reach(mark), i = busy.count;
  }
}

CUresult resolve_stream(CUstream *stream) {
  int device = current_device();
  if (!*stream || *stream == CU_STREAM_LEGACY) {
    (*stream = &legacy[device])->object.device = device;
  } else if (*stream == CU_STREAM_PER_THREAD) {
    *stream = per_thread[device] ?: BOXED(struct CUstream_st, .object.device = device);
    per_thread[device] = *stream;
  } else if (!is_live(*stream, STREAM)) {
    return misuse(CUDA_ERROR_INVALID_HANDLE, "the stream does not exist");
  }
  REQUIRE((*stream)->object.device == device, CUDA_ERROR_INVALID_HANDLE);
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  DRIVER_CALL(NEEDS_HEALTH);
  VALID(flags <= CU_STREAM_NON_BLOCKING);
  (*stream = create(STREAM, sizeof **stream))->flags = flags;
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  DRIVER_CALL(NEEDS_CONTEXT);
  if (destroy(stream, STREAM)) return sticky_error;
  return misuse(CUDA_ERROR_INVALID_HANDLE, "the stream does not exist");
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  DRIVER_CALL(NEEDS_INIT);
  if (!is_live(stream, STREAM)) TRY(check_state(NEEDS_CONTEXT) ?: resolve_stream(&stream));
  *context = context_of(stream->object.device);
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  DRIVER_CALL(NEEDS_CONTEXT);
  TRY(resolve_stream(&stream));
  return finish_stream(stream);
}

// Pending work is reported once and then done, so that a loop that polls ends.
static CUresult poll(Mark mark) {
  if (is_reached(mark)) return sticky_error;
  reach(mark);
  return CUDA_ERROR_NOT_READY;
}

CUresult cuStreamQuery(CUstream stream) {
  DRIVER_CALL(NEEDS_HEALTH);
  TRY(resolve_stream(&stream));
  if (is_legacy(stream)) order_implicitly(stream);
  return poll(end_of(stream));
}

#define CHECK_EVENT(event) \
  if (!is_live(event, EVENT)) return misuse(CUDA_ERROR_INVALID_HANDLE, "the event does not exist")

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  DRIVER_CALL(NEEDS_HEALTH);
  CHECK_EVENT(event);
  VALID(flags == 0);
  TRY(resolve_stream(&stream));
  enqueue_bookkeeping(stream, wait_for_mark, duplicate(&event->mark, sizeof(Mark)));
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  DRIVER_CALL(NEEDS_HEALTH);
  VALID(flags <= (CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
  (*event = create(EVENT, sizeof **event))->flags = flags;
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  DRIVER_CALL(NEEDS_CONTEXT);
  CHECK_EVENT(event);
  destroy(event, EVENT);
  return sticky_error;
}

static CUresult stamp(void *event, int) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  (*(CUevent *)event)->milliseconds = now.tv_sec * 1e3 + now.tv_nsec / 1e6;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  DRIVER_CALL(NEEDS_HEALTH);
  CHECK_EVENT(event);
  TRY(resolve_stream(&stream));
  REQUIRE(event->object.device == stream->object.device, CUDA_ERROR_INVALID_HANDLE);
  enqueue(stream, stamp, BOXED(CUevent, event));
  event->mark = end_of(stream);
  return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event) {
  DRIVER_CALL(NEEDS_CONTEXT);
  CHECK_EVENT(event);
  return reach(event->mark);
}

CUresult cuEventQuery(CUevent event) {
  DRIVER_CALL(NEEDS_HEALTH);
  CHECK_EVENT(event);
  return poll(event->mark);
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  DRIVER_CALL(NEEDS_HEALTH);
  CHECK_EVENT(start);
  CHECK_EVENT(end);
  REQUIRE(start->mark.stream && end->mark.stream, CUDA_ERROR_INVALID_HANDLE);
  REQUIRE(!((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING), CUDA_ERROR_INVALID_HANDLE);
  if (!is_reached(start->mark) || !is_reached(end->mark)) return CUDA_ERROR_NOT_READY;
  *milliseconds = end->milliseconds - start->milliseconds;
  return CUDA_SUCCESS;
}
