#include <stdatomic.h>

#include "engine/base.h"

static const EngineBase *base_of(const Engine *engine) {
    return (const EngineBase *)engine;
}

bool engine_has(const Engine *engine, EngineFeature feature) {
    return (base_of(engine)->features & feature) == feature;
}

const CodeIndex *engine_units(const Engine *engine) {
    return &base_of(engine)->units;
}

const char *engine_take_notice(const Engine *engine) {
    static const char *_Atomic last;
    const char *notice = base_of(engine)->notice;
    return notice && atomic_exchange(&last, notice) != notice ? notice : NULL;
}
