// Reads a spelling like `atom.global.add.f32`.
#include "ptx.h"
#include <fenv.h>

#define AS_ENTRY(name, operands, modifiers) {#name, operands, " " modifiers " "},
static const struct { const char *name; int operands; const char *modifiers; } TABLE[] = {
    {"", 0, ""}, OPCODES(AS_ENTRY)};

#define AS_NAME(name) #name,
static const char *const FLAG_NAMES[] = {FLAGS(AS_NAME)};

typedef struct { const char *name; int value; } Meaning;

static const Meaning COMPARISONS[] = {
    {"eq", EQUAL}, {"ne", LESS | GREATER}, {"lt", LESS}, {"le", LESS | EQUAL}, {"gt", GREATER},
    {"ge", GREATER | EQUAL}, {"lo", LESS}, {"ls", LESS | EQUAL}, {"hi", GREATER},
    {"hs", GREATER | EQUAL}, {"equ", UNORDERED | EQUAL}, {"neu", UNORDERED | LESS | GREATER},
    {"ltu", UNORDERED | LESS}, {"leu", UNORDERED | LESS | EQUAL}, {"gtu", UNORDERED | GREATER},
    {"geu", UNORDERED | GREATER | EQUAL}, {"num", LESS | EQUAL | GREATER}, {"nan", UNORDERED}, {0}};
static const Meaning ROUNDINGS[] = {
    {"rz", FE_TOWARDZERO}, {"rm", FE_DOWNWARD}, {"rp", FE_UPWARD}, {0}};
static const Meaning SPACE_NAMES[] = {
    {"global", GLOBAL}, {"const", GLOBAL}, {"shared", SHARED}, {"shared::cta", SHARED},
    {"local", LOCAL}, {"param", LOCAL}, {"param::entry", LOCAL}, {"param::func", LOCAL}, {0}};
static const Meaning VECTORS[] = {{"v2", 2}, {"v4", 4}, {0}};

static int meaning(const Meaning *table, const char *word, int otherwise) {
  for (; table->name; table++)
    if (!strcmp(table->name, word)) return table->value;
  return otherwise;
}

static Opcode opcode_named(const char *word) {
  for (size_t i = 1; i < COUNT(TABLE); i++)
    if (!strcmp(TABLE[i].name, word)) return i;
  return OP_NONE;
}

bool parse_type(const char *word, Type *type) {
  static const Meaning FAMILIES[] = {
      {"bf", BFLOAT}, {"b", UNSIGNED}, {"u", UNSIGNED}, {"s", SIGNED}, {"f", FLOAT}};
  if (!strcmp(word, "pred")) return *type = (Type){UNSIGNED, 1, 1}, true;
  for (const Meaning *family = FAMILIES; family < FAMILIES + COUNT(FAMILIES); family++) {
    size_t length = strlen(family->name);
    if (strncmp(word, family->name, length)) continue;
    char *rest;
    long bits = strtol(word + length, &rest, 10);
    bool is_pair = bits == 16 && !strcmp(rest, "x2");
    if ((bits != 8 && bits != 16 && bits != 32 && bits != 64) || (*rest && !is_pair)) return false;
    return *type = (Type){family->value, bits, 1 + is_pair}, true;
  }
  return false;
}

int decode_opcode(char *spelling, Instruction *in) {
  if (!(in->opcode = opcode_named(strsep(&spelling, ".")))) return -1;
  in->vector = 1;
  in->rounding = FE_TONEAREST;
  for (char *word; (word = strsep(&spelling, "."));) {
    if (parse_type(word, in->type.bits ? &in->source_type : &in->type)) continue;
    char spaced[64];
    snprintf(spaced, sizeof spaced, " %s ", word);
    if (!strstr(TABLE[in->opcode].modifiers, spaced)) return -1;
    for (size_t i = 0; i < COUNT(FLAG_NAMES); i++)
      if (!strcmp(FLAG_NAMES[i], word)) in->flags |= 1ull << i;
    in->combiner = opcode_named(word) ?: in->combiner;
    in->outcomes = meaning(COMPARISONS, word, in->outcomes);
    in->rounding = meaning(ROUNDINGS, word, in->rounding);
    in->space = meaning(SPACE_NAMES, word, in->space);
    in->vector = meaning(VECTORS, word, in->vector);
  }
  return TABLE[in->opcode].operands;
}
