#include "control/breakpoint.h"

#include <ctype.h>
#include <string.h>

#include "control/exception.h"
#include "session/client.h"
#include "session/session.h"

enum {
    /* Explaining compares a file's name with every chunk's, so a burst of loads is explained once.
     */
    REVIEW_DELAY_MILLISECONDS = 100,
};

static atomic_bool review_is_posted;

/* ---- Hit conditions ---- */

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

static bool parse_hit_rule(const char *text, HitRule *rule) {
    *rule = (HitRule){1, UINT64_MAX, 1};
    const char *sign = skip_spaces(text);
    if (*sign == '\0') {
        return true;
    }
    size_t sign_length = strspn(sign, "<=>%");
    const char *digits = skip_spaces(sign + sign_length);
    char *end;
    uint64_t number = strtoull(digits, &end, 10);
    if (!isdigit((unsigned char)*digits) || *skip_spaces(end) != '\0' || number == UINT64_MAX) {
        return false;
    }
    const struct {
        const char *sign;
        HitRule rule;
    } forms[] = {
        {"", {number, number, 1}},       {"=", {number, number, 1}},
        {"==", {number, number, 1}},     {">", {number + 1, UINT64_MAX, 1}},
        {">=", {number, UINT64_MAX, 1}}, {"<", {1, number > 0 ? number - 1 : 0, 1}},
        {"<=", {1, number, 1}},          {"%", {number, UINT64_MAX, number}},
    };
    for (size_t index = 0; index < COUNT_OF(forms); index++) {
        if (strlen(forms[index].sign) == sign_length &&
            strncmp(sign, forms[index].sign, sign_length) == 0) {
            *rule = forms[index].rule;
            return rule->stride > 0;
        }
    }
    return false;
}

bool breakpoint_count_hit(Breakpoint *breakpoint) {
    HitRule rule = breakpoint->hit_rule;
    uint64_t hit = atomic_fetch_add(&breakpoint->hits, 1) + 1;
    return rule.first <= hit && hit <= rule.last && (hit - rule.first) % rule.stride == 0;
}

/* ---- Lifetime ---- */

static Breakpoint *breakpoint_create(BreakpointSetting setting) {
    static int last_id;
    const char **strings[] = {&setting.name, &setting.condition, &setting.hit_condition,
                              &setting.log_message};
    size_t size = sizeof(Breakpoint);
    for (size_t index = 0; index < COUNT_OF(strings); index++) {
        size += strlen(*strings[index]) + 1;
    }
    Breakpoint *breakpoint = calloc(1, size);
    if (!breakpoint) {
        return NULL;
    }
    char *free_space = breakpoint->strings;
    for (size_t index = 0; index < COUNT_OF(strings); index++) {
        const char *original = *strings[index];
        *strings[index] = free_space;
        free_space = stpcpy(free_space, original) + 1;
    }
    breakpoint->id = ++last_id;
    breakpoint->setting = setting;
    breakpoint->position = setting.position;
    breakpoint->references = 1;
    if (!parse_hit_rule(setting.hit_condition, &breakpoint->hit_rule)) {
        breakpoint->refusal = "A hit condition is a number, alone or after ==, >, >=, <, <= or %.";
    } else if (setting.kind == BREAKPOINT_EXCEPTION) {
        breakpoint->refusal = exception_check_filter(setting.name);
        breakpoint->is_verified = !breakpoint->refusal;
    }
    return breakpoint;
}

void breakpoint_release(Breakpoint *breakpoint) {
    if (atomic_fetch_sub(&breakpoint->references, 1) > 1) {
        return;
    }
    if (breakpoint->chunk) {
        sources_release(session.sources, breakpoint->chunk);
    }
    free(breakpoint->explanation);
    free(breakpoint);
}

void breakpoints_release_all(BreakpointList *list) {
    for (size_t index = 0; index < list->count; index++) {
        breakpoint_release(list->items[index]);
    }
    ARRAY_FREE(list);
}

BreakpointList breakpoints_retain_all(void) {
    BreakpointList list = {0};
    if (ARRAY_RESERVE(&list, session.breakpoints.count)) {
        for (; list.count < session.breakpoints.count; list.count++) {
            list.items[list.count] = breakpoint_retain(session.breakpoints.items[list.count]);
        }
    }
    return list;
}

void breakpoints_clear(void) {
    review_is_posted = false; /* A forked child has lost the task. */
    for (size_t index = 0; index < session.breakpoints.count; index++) {
        session.breakpoints.items[index]->is_announced = false;
    }
    breakpoints_release_all(&session.breakpoints);
}

bool breakpoints_need_code(const BreakpointList *list) {
    for (size_t index = 0; index < list->count; index++) {
        if (list->items[index]->setting.kind != BREAKPOINT_EXCEPTION) {
            return true;
        }
    }
    return false;
}

/* ---- Replacing ---- */

static bool is_same_setting(const BreakpointSetting *one, const BreakpointSetting *other) {
    return one->position.line == other->position.line &&
           one->position.column == other->position.column && one->address == other->address &&
           strcmp(one->name, other->name) == 0 && strcmp(one->condition, other->condition) == 0 &&
           strcmp(one->hit_condition, other->hit_condition) == 0 &&
           strcmp(one->log_message, other->log_message) == 0;
}

static Breakpoint *take_same(BreakpointList *list, const BreakpointSetting *setting) {
    for (size_t index = 0; index < list->count; index++) {
        Breakpoint *breakpoint = list->items[index];
        if (is_same_setting(&breakpoint->setting, setting)) {
            ARRAY_REMOVE(list, index);
            return breakpoint;
        }
    }
    return NULL;
}

static int compare_ids(const void *one, const void *other) {
    return (*(Breakpoint *const *)one)->id - (*(Breakpoint *const *)other)->id;
}

/* `taken` must have room. */
static void take_group(BreakpointKind kind, DocumentId document, BreakpointList *taken) {
    BreakpointList *all = &session.breakpoints;
    size_t kept = 0;
    for (size_t index = 0; index < all->count; index++) {
        Breakpoint *breakpoint = all->items[index];
        if (breakpoint->setting.kind == kind && breakpoint->setting.document == document) {
            breakpoint->is_announced = false;
            taken->items[taken->count++] = breakpoint;
        } else {
            all->items[kept++] = breakpoint;
        }
    }
    all->count = kept;
}

bool breakpoints_replace(BreakpointKind kind, DocumentId document,
                         const BreakpointSetting *settings, size_t count, cJSON *described) {
    BreakpointList *all = &session.breakpoints;
    BreakpointList previous = {0};
    if (!ARRAY_RESERVE(all, all->count + count + 1) || !ARRAY_RESERVE(&previous, all->count + 1)) {
        return false;
    }
    take_group(kind, document, &previous);
    size_t done = 0;
    for (; done < count; done++) {
        Breakpoint *breakpoint = take_same(&previous, &settings[done]);
        if (!breakpoint && !(breakpoint = breakpoint_create(settings[done]))) {
            break;
        }
        all->items[all->count++] = breakpoint;
        cJSON_AddNumberToObject(json_append_object(described), "id", breakpoint->id);
    }
    qsort(all->items, all->count, sizeof(Breakpoint *), compare_ids);
    breakpoints_release_all(&previous);
    session_settings_changed();
    return done == count;
}

/* ---- Status ---- */

static bool is_applied_everywhere(void) {
    for (size_t index = 0; index < session.targets.count; index++) {
        if (session.targets.items[index]->idle) {
            return false;
        }
    }
    return true;
}

static char *explain(const Breakpoint *breakpoint) {
    if (breakpoint->refusal || breakpoint->problem) {
        return strdup(breakpoint->refusal ? breakpoint->refusal : breakpoint->problem);
    }
    if (!is_applied_everywhere()) {
        return strdup("It will be set when the program next runs Lua.");
    }
    if (breakpoint->setting.kind == BREAKPOINT_SOURCE) {
        return sources_explain_unbound(session.sources, breakpoint->setting.document);
    }
    if (breakpoint->setting.kind == BREAKPOINT_DATA) {
        return strdup("This dataId is not from this session.");
    }
    return strdup(breakpoint->setting.kind == BREAKPOINT_FUNCTION
                      ? "No Lua function of this name is loaded yet."
                      : "No loaded function has an instruction at this address.");
}

/* Returns whether the explanation has changed. `like` was brought up to date just before, and saves
 * the work when it is unbound for the same reason. */
static bool update_explanation(Breakpoint *breakpoint, const Breakpoint *like) {
    if (breakpoint->is_verified) {
        return false;
    }
    bool is_alike = like && !like->is_verified && like->explanation &&
                    like->setting.kind == breakpoint->setting.kind &&
                    like->setting.document == breakpoint->setting.document &&
                    like->refusal == breakpoint->refusal && like->problem == breakpoint->problem;
    char *previous = breakpoint->explanation;
    breakpoint->explanation = is_alike ? strdup(like->explanation) : explain(breakpoint);
    bool changed =
        breakpoint->explanation && (!previous || strcmp(previous, breakpoint->explanation) != 0);
    free(previous);
    return changed;
}

static void add_status(cJSON *description, const Breakpoint *breakpoint) {
    cJSON_AddBoolToObject(description, "verified", breakpoint->is_verified);
    if (breakpoint->chunk) {
        client_add_location(description, "source", breakpoint->chunk, breakpoint->position);
    } else if (breakpoint->position.line > 0) {
        client_add_position(description, breakpoint->position);
    }
    if (!breakpoint->is_verified) {
        bool is_final = breakpoint->refusal || breakpoint->problem;
        cJSON_AddStringToObject(description, "reason", is_final ? "failed" : "pending");
        cJSON_AddStringToObject(description, "message", breakpoint->explanation);
    }
}

void breakpoints_describe(cJSON *described) {
    const Breakpoint *previous = NULL;
    cJSON *description;
    cJSON_ArrayForEach(description, described) {
        const Breakpoint *key = &(Breakpoint){.id = (int)json_integer(description, "id", 0)};
        Breakpoint **found = bsearch(&key, session.breakpoints.items, session.breakpoints.count,
                                     sizeof(Breakpoint *), compare_ids);
        if (!found) {
            cJSON_AddFalseToObject(description, "verified");
            continue;
        }
        update_explanation(*found, previous);
        add_status(description, *found);
        (*found)->is_announced = true;
        previous = *found;
    }
}

static void announce_change(const Breakpoint *breakpoint) {
    if (!breakpoint->is_announced) {
        return;
    }
    cJSON *body = cJSON_CreateObject();
    cJSON_AddStringToObject(body, "reason", "changed");
    cJSON *description = cJSON_AddObjectToObject(body, "breakpoint");
    cJSON_AddNumberToObject(description, "id", breakpoint->id);
    add_status(description, breakpoint);
    client_send_event("breakpoint", body);
}

void breakpoint_report_bound(Breakpoint *breakpoint, Chunk *chunk, SourcePosition generated) {
    bool is_in_source = breakpoint->setting.kind == BREAKPOINT_SOURCE;
    SourcePosition position = generated;
    if (is_in_source) {
        SourcePosition wanted = breakpoint->setting.position;
        position =
            sources_in_document(session.sources, chunk, breakpoint->setting.document, generated);
        position.column = wanted.column > 0 ? position.column : 0;
        position = position.line > 0 ? position : wanted;
    }
    session_lock();
    bool has_moved = position.line != breakpoint->position.line ||
                     position.column != breakpoint->position.column;
    if (!breakpoint->is_verified || (is_in_source && has_moved)) {
        breakpoint->is_verified = true;
        breakpoint->position = position;
        breakpoint->chunk = chunk && !is_in_source ? sources_retain(session.sources, chunk) : NULL;
        announce_change(breakpoint);
    }
    session_unlock();
}

void breakpoint_report_problem(Breakpoint *breakpoint, const char *problem) {
    session_lock();
    breakpoint->problem = problem;
    if (breakpoint->is_announced && update_explanation(breakpoint, NULL)) {
        announce_change(breakpoint);
    }
    session_unlock();
}

void breakpoint_report_ended(Breakpoint *breakpoint, const char *problem) {
    session_lock();
    breakpoint->is_verified = false;
    session_unlock();
    breakpoint_report_problem(breakpoint, problem);
}

static void review(void *unused) {
    (void)unused;
    review_is_posted = false;
    session_lock();
    const Breakpoint *previous = NULL;
    for (size_t index = 0; index < session.breakpoints.count; index++) {
        Breakpoint *breakpoint = session.breakpoints.items[index];
        if (update_explanation(breakpoint, previous)) {
            announce_change(breakpoint);
        }
        previous = breakpoint;
    }
    session_unlock();
}

void breakpoints_review_later(void) {
    if (!atomic_exchange(&review_is_posted, true) &&
        !network_post(session.network, REVIEW_DELAY_MILLISECONDS, review, NULL)) {
        review_is_posted = false;
    }
}
