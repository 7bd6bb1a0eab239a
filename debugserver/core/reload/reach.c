/* What the top level reads without naming its place: by inheritance, or in the functions that it
 * calls. Which table `self` or a base class is cannot be known, so those go by the key's name. */
#include "core/reload/top_level.h"

enum {
    /* Deeper places are data, and no members of a class. */
    MEMBER_LENGTH_LIMIT = 3,
};

static const char *const constructors[] = {"_init", "init",        "initialize",
                                           "new",   "constructor", NULL};

bool reach_is_constructor(const char *name) {
    return tokens_is_among(name, strlen(name), constructors);
}

/* ---- Members ---- */

void reach_list_member(TopLevel *top, Place *place) {
    uint64_t word = place->parent ? places_word(top, place) : 0;
    if (word != 0 && !place->is_listed && place->length <= MEMBER_LENGTH_LIMIT &&
        place->parent->position == 0) {
        place->is_listed = true;
        place->next_namesake = word_map_get(&top->members, word);
        top->failed |= !word_map_set(&top->members, word, place);
    }
}

/* Whether another table may have come to inherit it. */
static bool is_inheritable(const TopLevel *top, const Place *member) {
    const Place *owner = member->parent;
    return member->definition && owner->definition &&
           (owner->is_class || owner->is_shared || owner->used_at != 0 ||
            places_word(top, owner) == digest_name("__index"));
}

static bool is_function(const Place *place) {
    return place->definition && place->definition->kind == VALUE_FUNCTION;
}

uint64_t reach_sign_inherited(const TopLevel *top, uint64_t word) {
    uint64_t signature = 0;
    for (const Place *member = word_map_get(&top->members, word); member;
         member = member->next_namesake) {
        if (is_inheritable(top, member) && !is_function(member) && !member->is_class) {
            signature += member->value + member->inner_data;
        }
    }
    return signature;
}

/* ---- Calls ---- */

static void add_function(TopLevel *top, Place *place) {
    place = place ? places_follow(place) : NULL;
    if (place && is_function(place) && place->reached_by != top->call_count) {
        place->reached_by = top->call_count;
        top->failed |= !ARRAY_PUSH(&top->reached, place->definition->function);
    }
}

static void add_methods(TopLevel *top, uint64_t word) {
    for (Place *member = word_map_get(&top->members, word); member;
         member = member->next_namesake) {
        add_function(top, is_inheritable(top, member) ? member : NULL);
    }
}

/* `name` is the token before the arguments, and `place` what the text has there, or NULL. */
static void add_callee(TopLevel *top, Place *place, const Token *name) {
    place = place ? places_follow(place) : NULL;
    if (place && is_function(place)) {
        add_function(top, place);
    } else if (place && place->is_class) {
        for (const char *const *constructor = constructors; *constructor; constructor++) {
            add_methods(top, digest_name(*constructor));
        }
    } else if (name->kind == TOKEN_FIELD) {
        add_methods(top, digest_word(name));
    }
}

static Place *find_field(const TopLevel *top, Place *table, const Token *name) {
    Place *field =
        table ? places_find(top, digest_add(places_follow(table)->id, digest_word(name))) : NULL;
    return field && (field->definition || field->stored_at != 0 || field->first_child) ? field
                                                                                       : NULL;
}

static Place *find_named(const TopLevel *top, const Token *name, Place *receiver) {
    if (name->variable == NONE) {
        return find_field(top, places_find_variable(top, ENVIRONMENT_VARIABLE), name);
    }
    return top->identities->variables[name->variable].is_single
               ? places_find_variable(top, name->variable)
           : token_is(name, "self") ? receiver
                                    : NULL;
}

/* For the path that starts at a name. An inner function may be called later, with its new code. */
static uint64_t sign_path(TopLevel *top, const Token *first, Place *receiver, bool is_inner) {
    Place *place = find_named(top, first, receiver);
    bool is_self = token_is(first, "self");
    uint64_t signature = 0;
    const Token *last = first;
    for (;; last += 2) {
        bool has_field = token_is(last + 1, ".") || token_is(last + 1, ":");
        if (!has_field && token_is(last + 1, "=")) {
            return signature;
        }
        signature += place && !place->is_class ? place->value : 0;
        signature +=
            last != first && (!place || is_self) ? reach_sign_inherited(top, digest_word(last)) : 0;
        if (!has_field) {
            break;
        }
        place = find_field(top, place, last + 2);
    }
    bool is_called = token_is(last + 1, "(") || token_is(last + 1, "{") ||
                     last[1].kind == TOKEN_STRING || token_is(first - 2, "pcall");
    if (is_called && !is_inner) {
        add_callee(top, place, last);
        add_callee(top, NULL, is_self ? last : first);
    }
    bool is_searched = token_is(last + 1, "[") || token_is(first - 2, "pairs");
    place = place ? places_follow(place) : NULL;
    return signature + (place && (!place->is_class || is_searched) ? place->inner_data : 0);
}

static uint64_t sign_function(TopLevel *top, int index, Place *receiver) {
    const Syntax *syntax = top->syntax;
    const SyntaxFunction *function = syntax_function(syntax, index);
    Span body = {function->parameters + 1, syntax_node(syntax, function->node)->span.end};
    uint64_t signature = digest_outside_functions(syntax, body);
    for (int token = body.first, inner_end = 0; token < body.end; token++) {
        const Token *name = syntax_token(syntax, token);
        if (name->function != NONE && token >= inner_end) {
            inner_end = syntax_skip(syntax, token);
        }
        if (name->kind == TOKEN_VARIABLE) {
            signature += sign_path(top, name, receiver, token < inner_end);
        }
    }
    return signature;
}

uint64_t reach_sign_calls(TopLevel *top, int chain) {
    const Syntax *syntax = top->syntax;
    const Use *use = &top->uses[syntax_node(syntax, chain)->span.first];
    top->call_count++;
    top->reached.count = 0;
    for (int part = syntax_child(syntax, chain); part != NONE; part = syntax_next(syntax, part)) {
        int start = syntax_node(syntax, part)->span.first;
        if (syntax_is(syntax, part, NODE_ARGUMENTS)) {
            const Token *name = syntax_token(syntax, start - 1);
            add_callee(top, use->path_end == start ? use->place : NULL, name);
            if (token_is(name, "pcall") || token_is(name, "xpcall")) {
                add_function(top, top->uses[start + 1].place);
            }
        }
    }
    Place *receiver = use->place && use->place->parent && use->place->parent->definition
                          ? use->place->parent
                          : NULL;
    uint64_t signature = 0;
    for (size_t index = 0; index < top->reached.count; index++) {
        signature += sign_function(top, top->reached.items[index], receiver);
    }
    return signature;
}
