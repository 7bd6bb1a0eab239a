#include "core/reload/identity.h"

/* Identities in the order of their owners, labels and places in the text. */
typedef struct Group {
    Identity **members;
    size_t count;
} Group;

static int compare_labels(const Identity *one, int owner, uint64_t label) {
    return one->owner != owner ? one->owner - owner : (one->label > label) - (one->label < label);
}

static int compare_members(const void *first, const void *second) {
    const Identity *one = *(Identity *const *)first;
    const Identity *other = *(Identity *const *)second;
    int order = compare_labels(one, other->owner, other->label);
    return order != 0 ? order : one->index - other->index;
}

/* The caller frees its members, which are NULL when memory is short. */
static Group sort(Identity *identities, size_t count) {
    Group all = {malloc(count * sizeof(Identity *)), count};
    for (size_t index = 0; all.members && index < count; index++) {
        all.members[index] = &identities[index];
    }
    if (all.members) {
        qsort(all.members, count, sizeof(Identity *), compare_members);
    }
    return all;
}

static Group find_group(Group all, int owner, uint64_t label) {
    size_t low = 0;
    for (size_t high = all.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_labels(all.members[middle], owner, label) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    Group group = {all.members + low, 0};
    while (low + group.count < all.count &&
           compare_labels(group.members[group.count], owner, label) == 0) {
        group.count++;
    }
    return group;
}

/* ---- One text ---- */

/* An owner comes before what it owns, so it has its id by then. */
static bool give_ids(Identity *identities, size_t count, const Identity *functions) {
    Group all = sort(identities, count);
    for (size_t index = 0, ordinal = 0; all.members && index < count; index++) {
        Identity *member = all.members[index];
        bool repeats =
            index > 0 && compare_labels(all.members[index - 1], member->owner, member->label) == 0;
        ordinal = repeats ? ordinal + 1 : 0;
        uint64_t owner = member->owner == NONE ? 0 : functions[member->owner].own_id;
        member->id = member->own_id = digest_add(digest_add(owner, member->label), ordinal);
    }
    bool is_done = all.members;
    free(all.members);
    return is_done;
}

static void read_function(const Syntax *syntax, int index, Identity *identity) {
    const SyntaxFunction *function = syntax_function(syntax, index);
    *identity = (Identity){.index = index, .owner = function->parent, .match = NONE};
    if (index != MAIN_FUNCTION) {
        labels_fill(syntax, function->node, identity);
        int end = syntax_node(syntax, function->node)->span.end;
        for (int token = function->parameters; token < end; token++) {
            identity->text = digest_token(identity->text, syntax_token(syntax, token));
        }
    }
}

static void read_variable(const Syntax *syntax, int index, Identity *identity) {
    const SyntaxVariable *variable = syntax_variable(syntax, index);
    *identity = (Identity){.index = index,
                           .owner = variable->owner,
                           .match = NONE,
                           .is_single = index == ENVIRONMENT_VARIABLE};
    if (variable->owner == MAIN_FUNCTION && variable->node != NONE) {
        labels_fill(syntax, variable->node, identity);
        int value = syntax_value(syntax, variable->node);
        identity->text =
            value == NONE ? 1 : digest_outside_functions(syntax, syntax_node(syntax, value)->span);
    }
}

bool identities_read(Identities *identities, const Syntax *syntax) {
    Identity *functions = calloc(syntax->functions.count, sizeof *functions);
    Identity *variables = calloc(syntax->variables.count, sizeof *variables);
    *identities = (Identities){syntax, functions, variables, {0}};
    if (!functions || !variables) {
        return false;
    }
    for (int index = 0; index < (int)syntax->functions.count; index++) {
        read_function(syntax, index, &functions[index]);
    }
    for (int index = 0; index < (int)syntax->variables.count; index++) {
        read_variable(syntax, index, &variables[index]);
    }
    bool is_done = give_ids(functions, syntax->functions.count, functions) &&
                   give_ids(variables, syntax->variables.count, functions);
    for (size_t index = 0; is_done && index < syntax->functions.count; index++) {
        is_done =
            word_map_set(&identities->functions_by_id, functions[index].own_id, &functions[index]);
    }
    return is_done;
}

void identities_free(Identities *identities) {
    free(identities->functions);
    free(identities->variables);
    word_map_free(&identities->functions_by_id);
    *identities = (Identities){0};
}

int identities_find_function(const Identities *identities, uint64_t own_id) {
    const Identity *found = own_id ? word_map_get(&identities->functions_by_id, own_id) : NULL;
    return found ? found->index : NONE;
}

/* ---- Two texts ---- */

static void pair(Identity *old, Identity *new) {
    old->match = new->index;
    new->match = old->index;
    new->id = old->id;
}

static uint64_t mark_of(const Identity *member, bool is_text) {
    return member->match != NONE ? 0 : is_text ? member->text : member->block;
}

static Identity *find_only(Group group, uint64_t mark, bool is_text) {
    Identity *found = NULL;
    for (size_t index = 0; index < group.count; index++) {
        if (mark_of(group.members[index], is_text) == mark) {
            if (found) {
                return NULL;
            }
            found = group.members[index];
        }
    }
    return found;
}

static void pair_unique(Group old, Group new, bool is_text) {
    for (size_t index = 0; index < old.count; index++) {
        uint64_t mark = mark_of(old.members[index], is_text);
        Identity *partner = mark != 0 ? find_only(new, mark, is_text) : NULL;
        if (partner && find_only(old, mark, is_text)) {
            pair(old.members[index], partner);
        }
    }
}

static bool is_unchanged(Group old, Group new) {
    bool is_same = old.count == new.count;
    for (size_t index = 0; is_same && index < old.count; index++) {
        is_same = old.members[index]->text ==
                  new.members[index]->text &&old.members[index]->block == new.members[index]->block;
    }
    return is_same;
}

static bool has_moved(Group old, Group new) {
    bool has = old.count != new.count;
    for (size_t index = 0; !has && index < old.count; index++) {
        int match = old.members[index]->match;
        has = match != NONE && match != new.members[index]->index;
    }
    return has;
}

static bool has_distinct_blocks(Group group) {
    bool has = false;
    for (size_t index = 1; !has && index < group.count; index++) {
        has = group.members[index]->block != group.members[0]->block;
    }
    return has;
}

/* The program puts all these in one place. The second of them is still the second only if none has
 * come, gone or moved, and what sets it apart is the same. */
static void match_group(Group old, Group new) {
    if (!is_unchanged(old, new)) {
        pair_unique(old, new, false);
        pair_unique(old, new, true);
    }
    bool keeps_order = !has_moved(old, new);
    bool goes_by_blocks = has_distinct_blocks(old);
    bool has_candidates = false;
    for (size_t index = 0; index < new.count; index++) {
        has_candidates |= new.members[index]->match == NONE;
        if (new.members[index]->match == NONE && old.count > 0) {
            new.members[index]->id = digest_add(new.members[index]->id, 1);
        }
    }
    for (size_t index = 0; index < old.count; index++) {
        Identity *member = old.members[index];
        if (keeps_order && (member->match != NONE || !goes_by_blocks ||
                            member->block == new.members[index]->block)) {
            pair(member, new.members[index]);
        }
        member->has_namesakes = new.count > 0;
        member->is_ambiguous = member->match == NONE && has_candidates;
    }
}

/* A function of the top level keeps its name when a call starts or stops registering it, but it is
 * another once that call has other strings. */
static void separate_reregistered(Group old, Group new) {
    for (size_t index = 0; index < old.count; index++) {
        Identity *one = old.members[index];
        for (size_t each = 0; one->registration != 0 && each < new.count; each++) {
            Identity *other = new.members[each];
            if (one->match == other->index && other->registration != 0 &&
                other->registration != one->registration) {
                one->match = other->match = NONE;
                other->id = digest_add(other->own_id, 1);
            }
        }
    }
}

static bool match_all(Group old, Group new, const Identity *old_functions) {
    bool is_possible = old.members && new.members;
    for (size_t index = 0; is_possible && index < old.count;) {
        const Identity *first = old.members[index];
        Group group = find_group(old, first->owner, first->label);
        int owner = first->owner == NONE ? NONE : old_functions[first->owner].match;
        if (first->owner == NONE || owner != NONE) {
            Group namesakes = find_group(new, owner, first->label);
            match_group(group, namesakes);
            separate_reregistered(group, namesakes);
        }
        index += group.count;
    }
    free(old.members);
    free(new.members);
    return is_possible;
}

bool identities_match(Identities *old, Identities *new) {
    return match_all(sort(old->functions, old->syntax->functions.count),
                     sort(new->functions, new->syntax->functions.count), old->functions) &&
           match_all(sort(old->variables, old->syntax->variables.count),
                     sort(new->variables, new->syntax->variables.count), old->functions);
}

bool identities_share_variable(const Identities *old, int old_variable, const Identities *new,
                               int new_variable) {
    const Identity *one = &old->variables[old_variable];
    const Identity *other = &new->variables[new_variable];
    return one->is_single || other->is_single ? one->match == new_variable
                                              : old->functions[one->owner].match == other->owner;
}
