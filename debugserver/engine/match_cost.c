/* The worst case of an everyday pattern is far above its real cost. So where that bound is too
 * high, the steps of a backtracking search are counted, up to the limit. */
#include "engine/match_cost.h"

#include <ctype.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP_LIMIT = 50 * 1000 * 1000,
    STEPS_PER_BYTE = 16, /* A match that is linear in its subject is never refused. */
};

bool match_is_surely_short(const char *pattern, size_t pattern_length, size_t subject_length) {
    /* At worst it tries each way to share the subject among its start and its repeated items. */
    double length = (double)subject_length;
    int choices = pattern_length == 0 || pattern[0] != '^';
    double steps = choices ? length + 1 : 1;
    for (size_t index = 0; index < pattern_length; index++) {
        bool is_escape = pattern[index] == '%';
        index += is_escape;
        if (pattern[index] && strchr(is_escape ? "b" : "*+-?", pattern[index])) {
            choices++;
            steps *= (length + choices) / choices;
        }
    }
    return steps <= STEP_LIMIT;
}

/* ---- Reading the pattern ---- */

typedef enum ItemKind {
    ITEM_BYTES,
    ITEM_MARK, /* Either parenthesis. */
    ITEM_COPY, /* Of a capture. */
    ITEM_BALANCED,
    ITEM_FRONTIER,
    ITEM_END,
} ItemKind;

typedef struct Item {
    ItemKind kind;
    char repetition; /* One of "*+-?", or 0. */
    int first;       /* An opening byte, or the mark of a capture's start. */
    int second;
    bool set[UCHAR_MAX + 1];
    size_t start; /* Where the search has entered it, and how many bytes it has taken. */
    size_t taken;
} Item;

static void add_class(Item *item, unsigned char letter) {
    static const char letters[] = "acdglpsuwx";
    static int (*const tests[])(int) = {isalpha, iscntrl, isdigit, isgraph, islower,
                                        ispunct, isspace, isupper, isalnum, isxdigit};
    const char *found = letter ? strchr(letters, tolower(letter)) : NULL;
    if (!found && tolower(letter) != 'z') {
        item->set[letter] = true;
        return;
    }
    for (int byte = 0; byte <= UCHAR_MAX; byte++) {
        bool is_member = found ? tests[found - letters](byte) != 0 : byte == 0;
        item->set[byte] |= is_member != (isupper(letter) != 0);
    }
}

/* These give what follows the part that they have read, or NULL if it is malformed. */
static const uint8_t *read_brackets(Item *item, const uint8_t *at, const uint8_t *end) {
    bool is_complement = at < end && *at == '^';
    at += is_complement;
    for (const uint8_t *first = at; at < end && (at == first || *at != ']'); at++) {
        if (*at == '%' && end - at > 1) {
            add_class(item, *++at);
        } else if (end - at > 2 && at[1] == '-' && at[2] != ']') {
            for (int byte = at[0]; byte <= at[2]; byte++) {
                item->set[byte] = true;
            }
            at += 2;
        } else {
            item->set[*at] = true;
        }
    }
    for (int byte = 0; byte <= UCHAR_MAX; byte++) {
        item->set[byte] ^= is_complement;
    }
    return at < end ? at + 1 : NULL;
}

static const uint8_t *read_escape(Item *item, const uint8_t *at, const uint8_t *end) {
    if (at == end || (*at == 'b' && end - at < 3) || (*at == 'f' && at[1] != '[')) {
        return NULL;
    }
    if (*at == 'b') {
        *item = (Item){ITEM_BALANCED, .first = at[1], .second = at[2]};
        return at + 3;
    }
    if (*at == 'f') {
        item->kind = ITEM_FRONTIER;
        return read_brackets(item, at + 2, end);
    }
    if (isdigit(*at)) {
        *item = (Item){ITEM_COPY, .first = *at - '1'};
    } else {
        add_class(item, *at);
    }
    return at + 1;
}

static const uint8_t *read_item(Item *item, const uint8_t *at, const uint8_t *end) {
    uint8_t byte = *at++;
    if (byte == '(' || byte == ')') {
        *item = (Item){ITEM_MARK, .first = byte};
    } else if (byte == '$' && at == end) {
        item->kind = ITEM_END;
    } else if (byte == '%') {
        at = read_escape(item, at, end);
    } else if (byte == '[') {
        at = read_brackets(item, at, end);
    } else if (byte == '.') {
        memset(item->set, true, sizeof item->set);
    } else {
        item->set[byte] = true;
    }
    if (at && at < end && item->kind == ITEM_BYTES && *at && strchr("*+-?", *at)) {
        item->repetition = (char)*at++;
    }
    return at;
}

/* Points a copy at the two marks of its capture, which come before it. */
static bool link_copy(Item *items, int copy) {
    int starts_left = items[copy].first;
    int depth = 0;
    for (int index = 0; index < copy; index++) {
        if (items[index].kind != ITEM_MARK) {
            continue;
        }
        bool is_start = items[index].first == '(';
        if (depth > 0) {
            depth += is_start ? 1 : -1;
            if (depth == 0) {
                items[copy].second = index;
                return true;
            }
        } else if (is_start && starts_left-- == 0) {
            items[copy].first = index;
            depth = 1;
        }
    }
    return false;
}

/* It stops at a mistake, as Lua does when a match gets that far. */
static int read_items(Item *items, const uint8_t *at, const uint8_t *end) {
    int count = 0;
    while (at < end && (at = read_item(&items[count], at, end)) &&
           (items[count].kind != ITEM_COPY || link_copy(items, count))) {
        count++;
    }
    return count;
}

/* ---- Counting ---- */

typedef struct Count {
    const uint8_t *subject;
    size_t length;
    Item *items;
    int item_count;
    int64_t steps_left;
} Count;

static bool take_byte(const Count *count, Item *item) {
    size_t at = item->start + item->taken;
    bool is_taken = at < count->length && item->set[count->subject[at]];
    item->taken += is_taken;
    return is_taken;
}

static bool take_balanced(const Count *count, Item *item) {
    size_t depth = 0;
    do {
        if (item->start + item->taken == count->length) {
            return false;
        }
        uint8_t byte = count->subject[item->start + item->taken++];
        if (depth > 0 && byte == item->second) {
            depth--;
        } else if (byte == item->first) {
            depth++;
        } else if (depth == 0) {
            return false;
        }
    } while (depth > 0);
    return true;
}

/* Makes the item's first choice, if it has one. */
static bool enter(const Count *count, Item *item) {
    const uint8_t *here = count->subject + item->start;
    switch (item->kind) {
    case ITEM_BYTES:
        if (item->repetition == '*' || item->repetition == '+') {
            while (take_byte(count, item)) {
            }
            return item->taken > 0 || item->repetition == '*';
        }
        return item->repetition == '-' || take_byte(count, item) || item->repetition == '?';
    case ITEM_MARK:
        return true;
    case ITEM_COPY: {
        size_t start = count->items[item->first].start;
        size_t length = count->items[item->second].start - start;
        bool is_position = item->second == item->first + 1; /* It equals no text. */
        bool fits = !is_position && length <= count->length - item->start;
        bool is_same = fits && memcmp(here, count->subject + start, length) == 0;
        item->taken = is_same ? length : 0;
        return is_same;
    }
    case ITEM_BALANCED:
        return take_balanced(count, item);
    case ITEM_FRONTIER:
        return item->set[*here] && !item->set[item->start > 0 ? here[-1] : 0];
    case ITEM_END:
        return item->start == count->length;
    }
    return false;
}

/* Makes its next choice. */
static bool retry(const Count *count, Item *item) {
    if (item->repetition == '-') {
        return take_byte(count, item);
    }
    bool can_shrink = item->repetition && item->taken > (size_t)(item->repetition == '+');
    item->taken -= can_shrink;
    return can_shrink;
}

/* Moves `at` to the end of the match that starts there, if one is found within the limit. */
static bool try_at(Count *count, size_t *at) {
    size_t next = *at;
    for (int index = 0; index < count->item_count; index++) {
        Item *item = &count->items[index];
        item->start = next;
        item->taken = 0;
        bool has_choice = enter(count, item);
        count->steps_left -= (int64_t)item->taken + 1;
        while (!has_choice && index > 0) {
            item = &count->items[--index];
            has_choice = retry(count, item);
        }
        if (!has_choice || count->steps_left < 0) {
            return false;
        }
        next = item->start + item->taken;
    }
    *at = next;
    return true;
}

bool match_is_short(const MatchRequest *request) {
    const uint8_t *pattern = (const uint8_t *)request->pattern;
    bool is_anchored = request->can_anchor && pattern[0] == '^';
    if (match_is_surely_short(request->pattern, request->pattern_length, request->length)) {
        return true;
    }
    Count count = {(const uint8_t *)request->subject, request->length,
                   calloc(request->pattern_length + 1, sizeof(Item)),
                   .steps_left = STEP_LIMIT + (int64_t)request->length * STEPS_PER_BYTE};
    if (!count.items) {
        return false;
    }
    count.item_count =
        read_items(count.items, pattern + is_anchored, pattern + request->pattern_length);
    double matches_left = request->match_limit;
    size_t at = 0;
    do {
        size_t start = at;
        matches_left -= try_at(&count, &at);
        at += at == start;
    } while (!is_anchored && at <= count.length && matches_left > 0 && count.steps_left >= 0);
    free(count.items);
    return count.steps_left >= 0;
}
