/* Our VM measures its own objects. */
#include "engine/footprint.h"

#include "moonstep_snapshot.h"

Footprint footprint_learn(lua_State *thread) {
    (void)thread;
    return (Footprint){.is_exact = true, .upvalue_size = probe_upvalue_size()};
}

size_t footprint_of(const Footprint *footprint, lua_State *thread, int index) {
    (void)footprint;
    return probe_object_size(thread, index);
}

size_t footprint_of_code(lua_State *thread, int index) {
    return probe_code_size(probe_function_code(thread, index));
}

const void *footprint_upvalue_id(const Footprint *footprint, lua_State *thread, int index,
                                 int number) {
    (void)footprint;
    return lua_upvalueid(thread, index, number);
}
