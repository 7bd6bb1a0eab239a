/* How much memory objects take, as the collector counts it. */
#include "api/index.h"
#include "moonstep_snapshot.h"
#include "object/prototype.h"
#include "object/table.h"
#include "object/userdata.h"

static size_t rounded(size_t size) {
    return size > 0 && size <= SMALL_LIMIT ? size_class_bytes(size_class_of(size)) : size;
}

/* A part that the table does not own lies in its cell. */
static size_t table_size(const Table *table) {
    size_t array = table->array_size * sizeof(Value);
    size_t nodes = table_node_count(table) * sizeof(TableNode);
    bool owns_array = table->owns & TABLE_OWNS_ARRAY;
    bool owns_nodes = table->owns & TABLE_OWNS_NODES;
    return rounded(sizeof *table + (owns_array ? 0 : array) + (owns_nodes ? 0 : nodes)) +
           rounded(owns_array ? table_array_bytes(table->array_size) : 0) +
           rounded(owns_nodes ? nodes : 0);
}

static size_t thread_size(const lua_State *thread) {
    size_t slots = (size_t)(thread->stack_limit - thread->stack) + STACK_RESERVE;
    size_t frames = (size_t)(thread->last_frame - thread->frames) + 1;
    return sizeof(SeparateObject) + sizeof *thread + rounded(slots * sizeof(Value)) +
           rounded(frames * sizeof(CallFrame));
}

size_t probe_object_size(lua_State *thread, int index) {
    const Value *value = index_value(thread, index);
    switch (value->tag) {
    case TAG_SHORT_STRING:
    case TAG_LONG_STRING:
        return rounded(sizeof(String) + value->as.string->length + 1);
    case TAG_TABLE:
        return table_size(value->as.table);
    case TAG_LUA_CLOSURE:
        return rounded(sizeof(LuaClosure) +
                       value->as.lua_closure->upvalue_count * sizeof(Upvalue *));
    case TAG_C_CLOSURE:
        return rounded(sizeof(CClosure) + value->as.c_closure->upvalue_count * sizeof(Value));
    case TAG_USERDATA:
        return rounded(sizeof(Userdata) + value->as.userdata->value_count * sizeof(Value) +
                       value->as.userdata->size);
    case TAG_THREAD:
        return thread_size(value->as.thread);
    default:
        return 0;
    }
}

size_t probe_upvalue_size(void) {
    return rounded(sizeof(Upvalue));
}

size_t probe_code_size(const ProbeCode *code) {
    size_t lowered = code->operations ? sizeof(Operation) + sizeof(RecordPlan) : 0;
    return rounded(sizeof *code) + code->block_size + (size_t)code->instruction_count * lowered;
}
