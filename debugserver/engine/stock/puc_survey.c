#include "engine/stock/puc_survey.h"

#include <string.h>

#include "engine/stock/functions.h"
#include "engine/stock/layout/objects.h"
#include "engine/stock/prototypes.h"
#include "text/hash.h"

typedef struct Survey {
    Engine *engine;
    ARRAY(int) lines;
    ARRAY(Unit *) units; /* They are announced last, since that may let the collector run. */
    bool has_failed;

    WordMap
        last_starts;  /* By name: 1 more than the line of its latest function, or LOADED_AGAIN. */
    WordMap versions; /* Of each function and its range, as far as its first load had them. */
} Survey;

#define LOADED_AGAIN UINTPTR_MAX

/* Gives whether it is a function of the program's, and then has its lines in `survey`. */
static bool read_prototype(Survey *survey, const PucPrototype *prototype, BodyView *view) {
    if (!prototypes_is_whole(prototype)) {
        return false;
    }
    *view = objects_view_body(prototype->body);
    if (view->code.count == 0 || !view->name || functions_is_own_name(view->name)) {
        return false;
    }
    if (!ARRAY_RESERVE(&survey->lines, view->code.count)) {
        survey->has_failed = true;
        return false;
    }
    survey->lines.count = view->has_lines ? view->code.count : 0;
    if (view->has_lines) {
        objects_read_lines(prototype->body, survey->lines.items);
    }
    return true;
}

/* One load makes its functions in the order of their lines. A later load of the same name agrees
 * with it if it brings only functions that have been seen. */
static void compare_versions(Survey *survey, const PucPrototype *prototype) {
    BodyView view;
    if (!read_prototype(survey, prototype, &view) || !view.has_lines) {
        return;
    }
    uint64_t name = hash_bytes(view.name, strlen(view.name)) | 1;
    uint64_t lines =
        hash_bytes((const char *)survey->lines.items, survey->lines.count * sizeof(int));
    uint64_t version = word_mix(word_mix(name + (unsigned)view.first_line) + lines) | 1;
    uintptr_t last = (uintptr_t)word_map_get(&survey->last_starts, name);
    uintptr_t start = (uintptr_t)view.first_line + 1;
    uint64_t range =
        word_mix(name + ((uint64_t)view.first_line << 32 | (unsigned)view.last_line)) | 1;
    bool is_again = start < last || (last > 0 && view.first_line == 0) ||
                    (view.first_line < view.last_line && word_map_get(&survey->versions, range));
    survey->has_failed |=
        !word_map_set(&survey->last_starts, name, (void *)(is_again ? LOADED_AGAIN : start)) ||
        (is_again ? !word_map_get(&survey->versions, version)
                  : !word_map_set(&survey->versions, version, survey) ||
                        !word_map_set(&survey->versions, range, survey));
}

static void add(Survey *survey, const PucPrototype *prototype) {
    BodyView view;
    if (!read_prototype(survey, prototype, &view)) {
        return;
    }
    size_t skipped = view.has_lines ? flow_start(view.code) : 0;
    Outline outline = {view.first_line, view.last_line, .lines = survey->lines.items + skipped,
                       .line_count = survey->lines.count - skipped};
    Unit *unit = functions_add_outline(survey->engine, view.name, &outline);
    size_t count = survey->units.count;
    if (unit && (count == 0 || survey->units.items[count - 1] != unit)) {
        survey->has_failed |= !ARRAY_PUSH(&survey->units, unit);
    }
}

static bool finish(Survey *survey) {
    for (size_t index = 0; index < survey->units.count; index++) {
        unit_announce(survey->units.items[index]);
    }
    ARRAY_FREE(&survey->lines);
    ARRAY_FREE(&survey->units);
    word_map_free(&survey->last_starts);
    word_map_free(&survey->versions);
    return !survey->has_failed;
}

bool puc_survey_all(Engine *engine) {
    Survey survey = {.engine = engine};
    const PucPrototype *prototype;
    TAILQ_FOREACH(prototype, &engine->puc->prototypes, link) {
        compare_versions(&survey, prototype);
    }
    TAILQ_FOREACH(prototype, &engine->puc->prototypes, link) {
        if (!survey.has_failed) {
            add(&survey, prototype);
        }
    }
    return finish(&survey);
}

void puc_survey_missed(Engine *engine) {
    Survey survey = {.engine = engine};
    PucPrototype *prototype;
    TAILQ_FOREACH(prototype, &engine->puc->prototypes, link) {
        if (prototype->is_missed) {
            prototype->is_missed = false;
            add(&survey, prototype);
        }
    }
    finish(&survey);
}
