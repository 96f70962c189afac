"""Debug information, loop annotations, alias scopes and other metadata, a row each.

A row lists the fields in order, as `key` for any attribute or `key:kind`; `!` marks those that
must be given. A `number` is left out if it is 0, and a `count` is not. They pass through as they
are: the names of DWARF's constants are not checked, and no pass reads them.
"""

from __future__ import annotations

from types import new_class

from sparse_opt.dialects.llvm.records import Record, Slot

_PLACE = "file:di_file line:number"
_SIZE = "sizeInBits:number alignInBits:number"
_RECURSION = "recId isRecSelf:flag"
_BOUNDS = "count lowerBound upperBound stride"


def _all(keys: str, kind: str) -> str:
    return " ".join(f"{key}:{kind}" for key in keys.split())


def _followups(names: str) -> str:
    return " ".join(f"followup{name}:loop_annotation" for name in (*names.split(), "All"))


_ALIASED = {
    "access_group": "id!",
    "alias_scope": "id! domain:alias_scope_domain! description",
    "alias_scope_domain": "id! description",
    "di_basic_type": "tag:word name sizeInBits:number encoding:word",
    "di_common_block": f"scope! decl:di_global_variable name! {_PLACE}",
    "di_compile_unit": "id! sourceLanguage:word! file:di_file! producer isOptimized!"
    " emissionKind:word! nameTableKind:word splitDebugFilename",
    "di_composite_type": f"{_RECURSION} tag:word name {_PLACE} scope baseType flags:word {_SIZE}"
    f" {_all('dataLocation rank allocated associated', 'di_expression')} elements:list",
    "di_derived_type": f"tag:word name baseType {_SIZE} offsetInBits:number"
    " dwarfAddressSpace:count extraData",
    "di_global_variable": "scope name linkageName file:di_file! line:number! type!"
    " isLocalToUnit:flag isDefined:flag alignInBits:number",
    "di_global_variable_expression": "var:di_global_variable! expr:di_expression",
    "di_imported_entity": f"tag:word scope! entity! {_PLACE} name elements:list",
    "di_label": f"scope! name {_PLACE}",
    "di_lexical_block": f"scope! {_PLACE} column:number",
    "di_lexical_block_file": "scope! file:di_file discriminator:number!",
    "di_local_variable": f"scope! name {_PLACE} arg:number alignInBits:number type flags:word",
    "di_module": "file:di_file scope name configMacros includePath apinotes line:number"
    " isDecl:flag",
    "di_namespace": "name scope exportSymbols!",
    "di_null_type": "",
    "di_string_type": f"tag:word name {_SIZE} stringLength stringLengthExp:di_expression"
    " stringLocationExp:di_expression encoding:word",
    "di_subprogram": f"{_RECURSION} id compileUnit:di_compile_unit scope name linkageName {_PLACE}"
    " scopeLine:number subprogramFlags:word type:di_subroutine_type retainedNodes:list"
    " annotations:list",
    "di_subroutine_type": "callingConvention:word types:list",
    "loop_annotation": "disableNonforced vectorize:loop_vectorize interleave:loop_interleave"
    " unroll:loop_unroll unrollAndJam:loop_unroll_and_jam licm:loop_licm"
    " distribute:loop_distribute pipeline:loop_pipeline peeled:loop_peeled"
    " unswitch:loop_unswitch mustProgress isVectorized startLoc endLoc"
    " parallelAccesses:access_group*",
    "loop_distribute": f"disable {_followups('Coincident Sequential Fallback')}",
    "loop_interleave": "count!",
    "loop_licm": "disable versioningDisable",
    "loop_peeled": "count",
    "loop_pipeline": "disable initiationinterval",
    "loop_unroll": f"disable count runtimeDisable full {_followups('Unrolled Remainder')}",
    "loop_unroll_and_jam": "disable count"
    f" {_followups('Outer Inner RemainderOuter RemainderInner')}",
    "loop_unswitch": "partialDisable",
    "loop_vectorize": "disable predicateEnable scalableEnable width"
    f" {_followups('Vectorized Epilogue')}",
    "tbaa_root": "id",
    "tbaa_tag": "base_type:tbaa_type_desc! access_type:tbaa_type_desc! offset:number!"
    " constant:flag",
    "tbaa_type_desc": "id! members:members!",
}

_IN_PLACE = {
    "blockaddress": "function! tag:blocktag!",
    "blocktag": "id:number!",
    "cgprofile_entry": "from to count:number!",
    "dereferenceable": "bytes:number! mayBeNull:flag",
    "di_annotation": "name! value!",
    "di_generic_subrange": _BOUNDS,
    "di_subrange": _BOUNDS,
    "target": "triple! chip! features:target_features",
    "vec_type_hint": "hint! is_signed:flag",
    "vscale_range": "minRange! maxRange!",
}

_WITHOUT_KEYS = {
    "address_space": "number:number!",
    "constant_range": "type! lower:number! upper:number!",
    "dependent_libraries": "names:list",
    "di_expression": "operations:operations",
    "framePointerKind": "kind:word!",
    "mlir.module_flag": "behavior:word! key! value!",
    "mlir.workgroup_attribution": "count! element!",
    "overflow": "first:word! second:word",
    "target_features": "features",
    "tbaa_member": "type! offset:number!",
    "uwtableKind": "kind:word!",
}


def _slot(field: str) -> Slot:
    key, _, kind = field.removesuffix("!").partition(":")
    return Slot(key, kind or "any", field.endswith("!"))


def _define(mnemonic: str, row: str, *, aliased: bool, separator: str | None = None) -> None:
    members = {
        "slots": tuple(map(_slot, row.split())),
        "separator": separator,
        "alias": mnemonic if aliased else None,
    }
    new_class(mnemonic, (Record,), {"name": f"llvm.{mnemonic}"}, lambda ns: ns.update(members))


for _mnemonic, _row in (_ALIASED | _IN_PLACE).items():
    _define(_mnemonic, _row, aliased=_mnemonic in _ALIASED)
for _mnemonic, _row in _WITHOUT_KEYS.items():
    _define(_mnemonic, _row, aliased=False, separator=", ")
_define("di_file", "name! directory!", aliased=True, separator=" in ")
_define("mmra_tag", "prefix! suffix!", aliased=True, separator=":")
