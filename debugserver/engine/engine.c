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
