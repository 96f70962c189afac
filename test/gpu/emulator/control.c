// The side that tests see: settings, failures on request, live objects and the journal.
#include "emulator.h"
#include <pthread.h>
#include <stdarg.h>

static const Settings DEFAULTS = {
    .devices = 1, .memory = 2ull << 30, .capability = 90, .driver = CUDA_VERSION, .pools = 1,
    .branches = 2000000000, .races = 1,
};
Settings settings;
int64_t live[KINDS];
bool is_test_over;

static struct { char function[64]; int countdown, status; } failure;
static char this_call[64];
static FILE *journal;
static char *journal_text;
static size_t journal_size;
static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

int lock(void) { return pthread_mutex_lock(&mutex); }
void unlock(int *) { pthread_mutex_unlock(&mutex); }

void poison(void *bytes, size_t size) {
  uint64_t word = POISON;
  size_t i = 0;
  for (; i + 8 <= size; i += 8) memcpy((char *)bytes + i, &word, 8);
  memcpy((char *)bytes + i, &word, size - i);
}

void *duplicate(const void *bytes, size_t size) { return memcpy(malloc(size), bytes, size); }

#define TAG(kind) (0x6F626A6563740000ull + (kind))

void *create(Kind kind, size_t size) {
  Object *object = calloc(1, size);
  *object = (Object){TAG(kind), current_device()};
  live[kind]++;
  return object;
}

bool is_live(const void *object, Kind kind) {
  return (uintptr_t)object > 0xFFFF && ((const Object *)object)->tag == TAG(kind);
}

bool destroy(void *object, Kind kind) {
  if (!is_live(object, kind)) return false;
  ((Object *)object)->tag = 0;
  live[kind]--;
  return true;
}

void note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(journal, format, arguments);
  va_end(arguments);
  fputc('\n', journal);
}

int refuse(int status, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  note("error %s: %s", this_call, message);
  fprintf(stderr, "emulator: %s: %s\n", this_call, message);
  return status;
}

// Clean-up code tends to ignore its statuses, so this fails the test whatever the caller does.
int misuse(int status, const char *what) {
  note("misuse %s: %s", this_call, what);
  return refuse(status, "%s", what);
}

static void finish_all(void) {
  for (int device = 0; device < MAX_DEVICES; device++) finish_device(device);
}

int begin_call(const char *function) {
  snprintf(this_call, sizeof this_call, "%s", function);
  char *version = strstr(this_call, "_v");
  if (version) *version = 0;
  note("call %s", this_call);
  bool matches = !strcmp(failure.function, this_call) || !strcmp(failure.function, "*");
  if (!matches || !failure.countdown || --failure.countdown) return 0;
  if (strstr(this_call, "Synchronize")) finish_all();  // No real wait fails with work left to do.
  finish_pageable_copies();
  return failure.status;
}

// Takes words like `memory=4096` and `fail=cuMemAlloc:NTH:STATUS`.
void emulator_configure(const char *text) {
  LOCKED;
#define SETTING(name) (sscanf(word, #name "=%lu", &settings.name) == 1)
  char word[128];
  for (int length; sscanf(text, "%127s%n", word, &length) == 1; text += length) {
    if (SETTING(devices) || SETTING(memory) || SETTING(capability) || SETTING(driver) ||
        SETTING(pools) || SETTING(seed) || SETTING(branches) || SETTING(races) ||
        sscanf(word, "fail=%63[^:]:%d:%d", failure.function, &failure.countdown,
               &failure.status) == 3)
      continue;
    fprintf(stderr, "emulator: unknown setting '%s'\n", word);
    abort();
  }
  settings.devices = MIN(settings.devices, MAX_DEVICES);
}

const char *emulator_journal(void) {
  LOCKED;
  fflush(journal);
  return journal_text;
}

void emulator_clear_journal(void) {
  LOCKED;
  if (journal) fclose(journal);
  free(journal_text);
  journal = open_memstream(&journal_text, &journal_size);
}

int64_t emulator_live(Kind kind) { return live[kind]; }

// Does the work that nobody has waited for, and returns its fault if it has one.
CUresult emulator_finish(void) {
  LOCKED;
  CUresult earlier = sticky_error;
  is_test_over = true;
  finish_all();
  is_test_over = false;
  return earlier ? CUDA_SUCCESS : sticky_error;
}

// Forgets faults, settings and the journal.
__attribute__((constructor)) void emulator_reset(void) {
  LOCKED;
  emulator_finish();
  emulator_clear_journal();
  sticky_error = CUDA_SUCCESS;
  settings = DEFAULTS;
  failure.countdown = 0;
  emulator_configure(getenv("CUDA_EMULATOR") ?: "");
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  if (visible && (!*visible || *visible == '-')) settings.devices = 0;
}
