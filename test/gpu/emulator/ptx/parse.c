// Reads PTX. Whatever it does not know is an error.
#include "ptx.h"
#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>

typedef enum { REGISTERS, FRAME_VARIABLE, SHARED_VARIABLE, GLOBAL_VARIABLE } SymbolKind;
typedef struct { const char *at; size_t length; } Name;
typedef struct {
  Name name;
  SymbolKind kind;
  uint64_t value;  // A register, an offset, an index or an address.
  unsigned count;  // Of registers declared as `%r<count>`.
  unsigned size;
} Symbol;
typedef struct { Name name; size_t instruction; } Label;
typedef struct { Name name; Type type; uint64_t size, alignment; } Declaration;

static struct {
  const char *cursor;
  Name token;
  int line, previous_line;
  Module *module;
  Function *function;
  LIST(Symbol) symbols;
  LIST(Label) labels, jumps;
  LIST(int) constants;
  jmp_buf failure;
  char error[400];
} p;

#define SPELLED(name) (int)(name).length, (name).at

PRINTF(1) _Noreturn static void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(p.error, sizeof p.error, format, arguments);
  va_end(arguments);
  longjmp(p.failure, 1);
}

// Tokens

static bool is_in_word(char c) { return isalnum(c) || (c && strchr("_$%.", c)); }
static bool same(Name a, Name b) { return a.length == b.length && !memcmp(a.at, b.at, a.length); }
static bool is(Name name, const char *text) { return same(name, (Name){text, strlen(text)}); }

static Name next(void) {
  Name previous = p.token;
  const char *c = p.cursor;
  p.previous_line = p.line;
  for (;; c++) {
    if (c[0] == '/' && c[1] == '/') c += strcspn(c, "\n");
    if (!isspace(*c)) break;
    p.line += *c == '\n';
  }
  const char *start = c;
  if (*c == '"') c += 1 + strcspn(c + 1, "\""), c += *c != 0;
  else if (!is_in_word(*c)) c += *c != 0;
  else while (is_in_word(*c) || (c[0] == ':' && c[1] == ':' && c++)) c++;
  if (previous.at && !previous.length) fail("the text ends too early");
  p.token = (Name){start, c - start};
  p.cursor = c;
  return previous;
}

static bool accept(const char *text) { return is(p.token, text) && (next(), true); }

static void expect(const char *text) {
  if (!accept(text)) fail("expected '%s', not '%.*s'", text, SPELLED(p.token));
}

static void skip_line(void) {
  for (int line = p.previous_line; p.line == line;) next();
}

static bool is_at_number(void) { return isdigit(*p.token.at) || *p.token.at == '-'; }

static uint64_t number(void) {
  bool is_negative = accept("-");
  Name word = next();
  bool is_float_bits = word.at[0] == '0' && word.length > 2 && strchr("fFdD", word.at[1]);
  char *end;
  uint64_t value = is_float_bits ? strtoull(word.at + 2, &end, 16) : strtoull(word.at, &end, 0);
  if (end + (*end == 'U') != word.at + word.length || !isdigit(*word.at))
    fail("'%.*s' is not a number", SPELLED(word));
  return is_negative ? -value : value;
}

// Registers and symbols

static int new_register(uint64_t value) {
  APPEND(p.function->registers, value);
  return p.function->registers.count - 1;
}

static int constant(uint64_t value) {
  EACH(known, p.constants) if (p.function->registers.at[*known] == value) return *known;
  int created = new_register(value);
  return APPEND(p.constants, created);
}

static Symbol lookup(Name name) {
  Name stem = name;
  while (stem.length && isdigit(stem.at[stem.length - 1])) stem.length--;
  for (size_t i = p.symbols.count; i--;) {
    Symbol symbol = p.symbols.at[i];
    if (!same(symbol.name, symbol.count ? stem : name)) continue;
    if (!symbol.count) return symbol;
    unsigned index = atoi(name.at + stem.length);
    if (stem.length < name.length && index < symbol.count) return symbol.value += index, symbol;
  }
  static const char *const SPECIAL[] = {
      "%tid.x", "%tid.y", "%tid.z", "%ntid.x", "%ntid.y", "%ntid.z", "%ctaid.x", "%ctaid.y",
      "%ctaid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%laneid", "%warpid", "%lanemask_eq",
      "%lanemask_lt", "%lanemask_le", "%lanemask_gt", "%lanemask_ge", "%dynamic_smem_size",
      [SINK] = "_"};
  for (size_t i = 0; i < COUNT(SPECIAL); i++)
    if (SPECIAL[i] && is(name, SPECIAL[i])) return (Symbol){.kind = REGISTERS, .value = i};
  fail("'%.*s' is unknown", SPELLED(name));
}

static int register_of(Symbol symbol) {
  switch (symbol.kind) {
  case REGISTERS: return symbol.value;
  case GLOBAL_VARIABLE: return constant(symbol.value);
  case SHARED_VARIABLE:
    APPEND(p.function->shared_variables, symbol.value);
    return constant((symbol.value + 1) * SHARED_STRIDE +
                    p.module->shared_variables.at[symbol.value].offset);
  default:
    EACH(known, p.function->frame_addresses)
      if (p.function->registers.at[*known] == symbol.value) return *known;
    int created = new_register(symbol.value);
    return APPEND(p.function->frame_addresses, created);
  }
}

static Function *function_named(Name name) {
  EACH(function, p.module->functions) if (is(name, (*function)->name)) return *function;
  return NULL;
}

// The address of the function that the next token names, or else 0.
static uint64_t function_address(void) {
  Function *named = function_named(p.token);
  return named ? (next(), (uint64_t)named) : 0;
}

static int scalar_operand(void) {
  if (is_at_number()) return constant(number());
  if (accept("WARP_SZ")) return constant(32);
  uint64_t address = *p.token.at == '%' ? 0 : function_address();
  return address ? constant(address) : register_of(lookup(next()));
}

// Declarations

static Type type_directive(void) {
  char word[16];
  Type type;
  Name name = next();
  snprintf(word, sizeof word, "%.*s", SPELLED(name));
  if (*word != '.' || !parse_type(word + 1, &type)) fail("'%s' is not a known type", word);
  return type;
}

static Declaration declaration(void) {
  Declaration d = {.alignment = accept(".align") ? number() : 0};
  d.type = type_directive();
  d.size = d.type.bits * d.type.lanes / 8;
  d.alignment = MAX(d.alignment, d.size);
  if (accept(".ptr")) {
    (void)(accept(".global") || accept(".shared") || accept(".const") || accept(".local"));
    if (accept(".align")) number();
  }
  d.name = next();
  if (!d.alignment || strchr("0123456789.", *d.name.at) || memchr(d.name.at, '.', d.name.length))
    fail("'%.*s' cannot be declared", SPELLED(d.name));
  while (accept("[")) d.size *= is(p.token, "]") ? 0 : number(), expect("]");
  return d;
}

static void declare_registers(void) {
  type_directive();
  do {
    Symbol symbol = {next(), REGISTERS, .value = new_register(POISON)};
    if (accept("<")) symbol.count = number(), expect(">");
    for (unsigned i = 1; i < symbol.count; i++) new_register(POISON);
    APPEND(p.symbols, symbol);
  } while (accept(","));
}

static Slot declare_in_frame(void) {
  Declaration d = declaration();
  Slot slot = {ROUND_UP(p.function->frame_bytes, d.alignment), d.size};
  if (slot.offset + d.size > 512 << 10) fail("a thread has at most 512 KiB of local memory");
  p.function->frame_bytes = slot.offset + slot.size;
  APPEND(p.symbols, (Symbol){d.name, FRAME_VARIABLE, slot.offset, .size = slot.size});
  return slot;
}

// It is no more aligned than it asks to be.
static void declare_shared(bool is_dynamic) {
  Declaration d = declaration();
  Slot *dynamic = p.module->shared_variables.at;
  if (is_dynamic) dynamic->offset = MAX(dynamic->offset, d.alignment);
  else APPEND(p.module->shared_variables, (Slot){d.alignment, MIN(d.size, SHARED_STRIDE)});
  size_t index = is_dynamic ? 0 : p.module->shared_variables.count - 1;
  APPEND(p.symbols, (Symbol){d.name, SHARED_VARIABLE, .value = index});
}

static uint64_t initial_value(void) {
  if (is_at_number()) return number();
  if (function_named(p.token)) return function_address();
  bool is_generic = accept("generic") && (expect("("), true);
  Symbol symbol = lookup(next());
  if (symbol.kind != GLOBAL_VARIABLE) fail("only a global's address can be an initial value");
  if (is_generic) expect(")");
  return symbol.value + (accept("+") ? number() : 0);
}

static void declare_global(bool is_constant) {
  Declaration d = declaration();
  Region *added = add_device_region(VARIABLE, MAX(d.size, 1));
  if (!added) fail("there is no memory for '%.*s'", SPELLED(d.name));
  added->is_read_only = is_constant;
  uint8_t *bytes = memset(added->bytes, 0, d.size);
  APPEND(p.module->global_variables, added->address);
  APPEND(p.symbols, (Symbol){d.name, GLOBAL_VARIABLE, .value = added->address});
  if (!accept("=")) return;
  bool is_list = accept("{");
  size_t width = d.type.bits / 8, offset = 0;
  do {
    uint64_t value = initial_value();
    if (offset + width > d.size) fail("'%.*s' has too many initial values", SPELLED(d.name));
    memcpy(bytes + offset, &value, width);
    offset += width;
  } while (is_list && accept(","));
  if (is_list) expect("}");
}

// Instructions

static void add_operand(Instruction *in, int operand) {
  if (in->operand_count == COUNT(in->operands)) fail("there are too many operands");
  in->operands[in->operand_count++] = operand;
}

static void operand(Instruction *in) {
  if (accept("{")) {
    do add_operand(in, scalar_operand());
    while (accept(","));
    expect("}");
  } else if (accept("[")) {
    add_operand(in, scalar_operand());
    if (accept("+") || is(p.token, "-")) in->offset = number();
    expect("]");
  } else {
    in->negates_predicate |= accept("!");
    do add_operand(in, scalar_operand());
    while (accept("|"));
  }
}

static void jump_to(Name label) { APPEND(p.jumps, (Label){label, p.function->code.count}); }

static void call_operands(Instruction *in) {
  Symbol arguments[256];
  size_t count = 0;
  if (accept("(")) arguments[count++] = lookup(next()), expect(")"), expect(",");
  size_t result_count = count;
  Name name = next();
  Function *callee = in->callee = function_named(name);
  if (*name.at == '%') add_operand(in, register_of(lookup(name)));
  else if (!callee || callee->is_kernel) fail("'%.*s' is no function to call", SPELLED(name));
  if (accept(",")) {
    expect("(");
    for (; !accept(")") && count < COUNT(arguments); accept(","))
      arguments[count++] = lookup(next());
  }
  if (!callee) expect(","), next();  // Its prototype.
  bool fits = !callee || (count == callee->parameters.count && result_count == callee->result_count);
  for (size_t i = 0; callee && fits && i < count; i++)
    fits =
        arguments[i].kind == FRAME_VARIABLE && arguments[i].size == callee->parameters.at[i].size;
  if (!fits) fail("the call does not fit the parameters of '%s'", callee->name);
  in->argument_count = count;
  in->arguments = calloc(count, sizeof(int));
  for (size_t i = 0; i < count; i++) in->arguments[i] = register_of(arguments[i]);
}

static void instruction(Name word) {
  Instruction in = {.guard = ALWAYS, .line = p.previous_line};
  if (is(word, "@")) {
    in.negates_guard = accept("!");
    in.guard = scalar_operand();
    word = next();
  }
  char spelling[128];
  snprintf(spelling, sizeof spelling, "%.*s", SPELLED(word));
  int least = decode_opcode(spelling, &in);
  if (least < 0) fail("the instruction '%.*s' is unknown", SPELLED(word));
  for (size_t i = 0; i < COUNT(in.operands); i++) in.operands[i] = SINK;
  if (in.opcode == OP_call) call_operands(&in);
  else if (in.opcode == OP_bra) jump_to(next());
  else if (in.opcode == OP_brx) operand(&in), expect(","), jump_to(next());
  else if (!is(p.token, ";")) {
    operand(&in);
    in.first_count = in.operand_count;
    while (accept(",")) operand(&in);
  }
  if (in.operand_count < least + in.vector - 1) fail("'%.*s' lacks operands", SPELLED(word));
  APPEND(p.function->code, in);
}

// A table of jumps, for `brx.idx` to land in, after a jump over it.
static void branch_targets(void) {
  Instruction jump = {OP_bra, .guard = ALWAYS, .line = p.line};
  size_t start = p.function->code.count;
  APPEND(p.function->code, jump);
  do jump_to(next()), APPEND(p.function->code, jump);
  while (accept(","));
  p.function->code.at[start].offset = p.function->code.count;
}

static void block(void) {
  size_t outer_symbols = p.symbols.count;
  while (!accept("}")) {
    Name word = next();
    if (is(word, "{")) { block(); continue; }
    if (is(word, ".loc")) { skip_line(); continue; }
    if (accept(":")) { APPEND(p.labels, (Label){word, p.function->code.count}); continue; }
    if (is(word, ".reg")) declare_registers();
    else if (is(word, ".local") || is(word, ".param")) declare_in_frame();
    else if (is(word, ".shared")) declare_shared(false);
    else if (is(word, ".branchtargets")) branch_targets();
    else if (is(word, ".pragma")) next();
    else if (is(word, ".callprototype")) while (!is(p.token, ";")) next();
    else instruction(word);
    expect(";");
  }
  p.symbols.count = outer_symbols;
}

// Functions

static void parameter_list(void) {
  if (!accept("(")) return;
  for (; !accept(")"); accept(",")) {
    expect(".param");
    Slot slot = declare_in_frame();
    APPEND(p.function->parameters, slot);
  }
}

static void tuning_directives(Function *f) {
  for (;;) {
    uint32_t sizes[3] = {1, 1, 1}, i = 0;
    bool is_required = accept(".reqntid");
    if (is_required || accept(".maxntid")) {
      do sizes[i++] = number();
      while (i < 3 && accept(","));
      f->max_threads = MIN(1024, sizes[0] * sizes[1] * sizes[2]);
      if (is_required) memcpy(f->required_block, sizes, sizeof sizes);
    } else if (accept(".minnctapersm") || accept(".maxnreg")) number();
    else if (!accept(".noreturn")) return;
  }
}

static void body(Function *f) {
  p.labels.count = p.jumps.count = p.constants.count = 0;
  for (int i = 0; i < FIRST_FREE_REGISTER; i++) new_register(i == ALWAYS);
  block();
  APPEND(f->code, (Instruction){OP_ret, .guard = ALWAYS, .line = p.previous_line});
  EACH(jump, p.jumps) {
    Label *found = NULL;
    EACH(label, p.labels) if (same(label->name, jump->name)) found = label;
    if (!found) fail("the label '%.*s' is unknown", SPELLED(jump->name));
    f->code.at[jump->instruction].offset = found->instruction;
  }
  f->is_defined = true;
}

static void function(bool is_kernel) {
  size_t outer_symbols = p.symbols.count;
  Function header = {.is_kernel = is_kernel, .max_threads = 1024};
  p.function = &header;
  parameter_list();
  header.result_count = header.parameters.count;
  Name name = next();
  if (memchr(name.at, '.', name.length)) fail("'%.*s' is no identifier", SPELLED(name));
  parameter_list();
  header.parameter_bytes = header.frame_bytes;
  if (is_kernel && header.parameter_bytes > 4096)
    fail("a kernel has over 4096 bytes of parameters");
  tuning_directives(&header);
  Function *f = function_named(name) ?: APPEND(p.module->functions, calloc(1, sizeof *f));
  if (f->is_defined) fail("'%s' is defined twice", f->name);
  free(f->parameters.at);
  header.name = f->name ?: strndup(name.at, name.length);
  *(p.function = f) = header;
  if (!accept(";")) expect("{"), body(f);
  p.symbols.count = outer_symbols;
}

// Checks what `f` calls, and counts the shared variables that are not yet `seen`.
static uint32_t link_function(Function *f, bool *seen_functions, bool *seen) {
  size_t index = 0;
  while (p.module->functions.at[index] != f) index++;
  if (seen_functions[index]) return 0;
  seen_functions[index] = true;
  if (!f->is_defined && strcmp(f->name, "vprintf") && strcmp(f->name, "__assertfail"))
    fail("the function '%s' is not defined", f->name);
  uint32_t bytes = 0;
  EACH(variable, f->shared_variables)
    if (!seen[*variable])
      seen[*variable] = true, bytes += p.module->shared_variables.at[*variable].size;
  EACH(in, f->code) if (in->callee) bytes += link_function(in->callee, seen_functions, seen);
  return bytes;
}

static void link_kernel(Function *kernel) {
  bool seen_functions[p.module->functions.count], seen[p.module->shared_variables.count];
  memset(seen_functions, 0, sizeof seen_functions);
  memset(seen, 0, sizeof seen);
  kernel->shared_bytes = link_function(kernel, seen_functions, seen);
  if (kernel->shared_bytes > STATIC_SHARED_LIMIT)
    fail("'%s' uses too much shared memory: %u bytes", kernel->name, kernel->shared_bytes);
}

static void header(void) {
  expect(".version");
  next();
  expect(".target");
  Name target = next();
  unsigned capability;
  if (sscanf(target.at, "sm_%u", &capability) != 1 || capability > settings.capability)
    fail("a card of sm_%lu cannot run code for '%.*s'", settings.capability, SPELLED(target));
  while (accept(",")) next();
  expect(".address_size");
  expect("64");
}

static void top_level(void) {
  if (accept(".file")) return skip_line();
  bool is_extern = accept(".extern");
  (void)(accept(".visible") || accept(".weak") || accept(".common"));
  Name word = next();
  if (is(word, ".entry") || is(word, ".func")) return function(is(word, ".entry"));
  if (is(word, ".shared")) declare_shared(is_extern);
  else if (is_extern) fail("an external variable is not defined");
  else if (is(word, ".global") || is(word, ".const")) declare_global(is(word, ".const"));
  else fail("the directive '%.*s' is unknown", SPELLED(word));
  expect(";");
}

Module *parse_module(const char *text, char *error, size_t error_size) {
  p.cursor = text;
  p.token = (Name){0};
  p.line = 1;
  p.symbols.count = 0;
  p.module = calloc(1, sizeof(Module));
  APPEND(p.module->shared_variables, (Slot){0});
  if (setjmp(p.failure)) {
    snprintf(error, error_size, "line %d of the PTX: %s", p.previous_line, p.error);
    free_module(p.module);
    return NULL;
  }
  next();
  header();
  while (p.token.length) top_level();
  EACH(f, p.module->functions) if ((*f)->is_kernel) link_kernel(*f);
  return p.module;
}

void free_module(Module *module) {
  EACH(function, module->functions) {
    Function *f = *function;
    EACH(in, f->code) free(in->arguments);
    void *owned[] = {f->name, f->code.at, f->registers.at, f->frame_addresses.at,
                     f->parameters.at, f->shared_variables.at, f};
    for (size_t i = 0; i < COUNT(owned); i++) free(owned[i]);
  }
  EACH(address, module->global_variables) remove_region(*address);
  free(module->functions.at);
  free(module->shared_variables.at);
  free(module->global_variables.at);
  free(module);
}
