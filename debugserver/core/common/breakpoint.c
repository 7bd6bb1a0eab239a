#include "core/common/breakpoint.h"

#include <assert.h>
#include <ctype.h>
#include <string.h>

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

static const char *or_empty(const char *string) {
    return string ? string : "";
}

static const char *find_refusal(Breakpoint *breakpoint) {
    if (!parse_hit_rule(breakpoint->setting.hit_condition, &breakpoint->hit_rule)) {
        return "A hit condition is a number, alone or after ==, >, >=, <, <= or %.";
    }
    const BreakpointSetting *setting = &breakpoint->setting;
    if (setting->is_capture && setting->kind != BREAKPOINT_SOURCE &&
        setting->kind != BREAKPOINT_FUNCTION) {
        return "A capture goes on a line or a function.";
    }
    if (setting->is_capture && *skip_spaces(setting->hit_condition) == '\0') {
        breakpoint->hit_rule.last = 1;
    }
    if (setting->kind != BREAKPOINT_ERROR) {
        return NULL;
    }
    breakpoint->filter = filter_find(breakpoint->setting.name);
    if (breakpoint->filter == FILTER_COUNT) {
        return "The exception filters are uncaught, host, coroutine and all.";
    }
    return engine_may_have(filters[breakpoint->filter].needs)
               ? NULL
               : "In this process the debugger cannot see errors that the program catches.";
}

Breakpoint *breakpoint_create(int id, uint64_t owner, BreakpointSetting setting) {
    const char **strings[] = {&setting.name, &setting.condition, &setting.hit_condition,
                              &setting.log_message};
    size_t size = sizeof(Breakpoint);
    for (size_t index = 0; index < COUNT_OF(strings); index++) {
        size += strlen(or_empty(*strings[index])) + 1;
    }
    Breakpoint *breakpoint = malloc(size);
    if (!breakpoint) {
        return NULL;
    }
    char *free_space = breakpoint->strings;
    for (size_t index = 0; index < COUNT_OF(strings); index++) {
        const char *original = or_empty(*strings[index]);
        size_t string_size = strlen(original) + 1;
        *strings[index] = memcpy(free_space, original, string_size);
        free_space += string_size;
    }
    *breakpoint = (Breakpoint){id, owner, setting, .filter = FILTER_COUNT, .references = 1};
    breakpoint->refusal = find_refusal(breakpoint);
    return breakpoint;
}

void breakpoint_release(Breakpoint *breakpoint) {
    int references = atomic_fetch_sub(&breakpoint->references, 1);
    assert(references > 0);
    if (references == 1) {
        free(breakpoint);
    }
}

void breakpoints_release_all(BreakpointList *list) {
    for (size_t index = 0; index < list->count; index++) {
        breakpoint_release(list->items[index]);
    }
    ARRAY_FREE(list);
}

bool breakpoint_has_setting(const Breakpoint *breakpoint, const BreakpointSetting *setting) {
    const BreakpointSetting *own = &breakpoint->setting;
    return own->position.line == setting->position.line &&
           own->position.column == setting->position.column && own->address == setting->address &&
           own->is_capture == setting->is_capture &&
           strcmp(own->name, or_empty(setting->name)) == 0 &&
           strcmp(own->condition, or_empty(setting->condition)) == 0 &&
           strcmp(own->hit_condition, or_empty(setting->hit_condition)) == 0 &&
           strcmp(own->log_message, or_empty(setting->log_message)) == 0;
}
