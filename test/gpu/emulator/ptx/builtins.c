// The functions that the driver supplies: vprintf and __assertfail.
#include "machine.h"

static uint64_t read_number(Thread *t, Space space, uint64_t address, unsigned size) {
  uint64_t value = 0;
  memcpy(&value, locate(t, space, address, size, false).bytes, size);
  return value;
}

static const char *read_string(Thread *t, uint64_t address) {
  for (uint64_t end = address; read_number(t, GENERIC, end, 1);) end++;
  return (char *)locate(t, GENERIC, address, 1, false).bytes;
}

// Each argument lies at its own alignment. Returns how many there were.
static int print(Thread *t, const char *format, uint64_t arguments) {
  int count = 0;
  for (const char *c = format; *c; c++) {
    if (*c != '%' || *++c == '%') { putchar(*c); continue; }
    int length = strspn(c, "-+ #0123456789.hl");
    char specifier[32], kind = c[length];
    if (!kind || !strchr("cdiouxXpeEfFgGaAs", kind) || length > 24)
      fault(CUDA_ERROR_LAUNCH_FAILED, "printf does not know the format '%%%.*s'", length + 1, c);
    snprintf(specifier, sizeof specifier, "%%%.*s", length + 1, c);
    c += length;
    bool is_double = strchr("eEfFgGaA", kind);
    unsigned size = is_double || strpbrk(specifier, "lps") ? 8 : 4;
    arguments = ROUND_UP(arguments, size) + size;
    uint64_t value = read_number(t, GENERIC, arguments - size, size);
    if (is_double) printf(specifier, decode_float(value, (Type){FLOAT, 64, 1}));
    else if (kind == 's') printf(specifier, read_string(t, value));
    else printf(specifier, value);
    count++;
  }
  fflush(stdout);
  return count;
}

void call_builtin(Thread *t, const Instruction *call) {
  const Function *f = call->callee;
  bool prints = !strcmp(f->name, "vprintf");
  if (f->result_count != prints || f->parameters.count != (prints ? 3 : 5))
    fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "%s is declared wrongly", f->name);
#define ARGUMENT(i, size) read_number(t, LOCAL, t->r[call->arguments[i]], size)
  if (!prints)
    fault(CUDA_ERROR_ASSERT, "%s:%lu: the assertion `%s` failed", read_string(t, ARGUMENT(1, 8)),
          ARGUMENT(2, 4), read_string(t, ARGUMENT(0, 8)));
  int count = print(t, read_string(t, ARGUMENT(1, 8)), ARGUMENT(2, 8));
  memcpy(locate(t, LOCAL, t->r[call->arguments[0]], 4, true).bytes, &count, 4);
}
