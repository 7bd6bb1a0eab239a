#include "execute/fuse.h"

#include "execute/flow.h"
#include "number/bytes.h"

enum {
    FUSION_TABLE_BITS = 10,
    /* A fusion spans at most six positions, so this many costs are enough to look ahead. */
    COST_WINDOW = 8,
    /* A dispatch costs about as much as two operands that are read back from their registers. */
    DISPATCH_COST = 2,
};

/* An operation as a step of a fusion. */
typedef struct FusionStep {
    Handler plain;
    Source forwardable; /* Its operands that are the result of the step before. */
    int end;            /* The position after it. */
} FusionStep;

/* The handler that must come before the instruction's own, or 0 for none. */
static Handler prefix_handler(const Prototype *prototype, int position) {
    if (prototype->traps[position] & ~TRAP_AMBIGUOUS) {
        return HANDLER_trap;
    }
    switch (prototype->plans[position].flags) {
#define X(name, flags) \
    case flags:        \
        return HANDLER_##name;
        RECORDING_HANDLERS(X)
#undef X
    case 0:
        return 0;
    default:
        return HANDLER_instrument;
    }
}

static Source forwardable_operands(const Operation *before, const Operation *operation) {
    static const struct {
        uint8_t reads;
        bool produces;
    } roles[PLAIN_HANDLER_COUNT] = {
#define X(name, reads, produces) [HANDLER_##name] = {FROM_##reads, produces},
        PLAIN_HANDLERS(X)
#undef X
    };
    size_t offset = before->a * sizeof(Value);
    unsigned matches = (operation->a == before->a ? FROM_A : 0) |
                       (operation->b == offset ? FROM_B : 0) |
                       (operation->c == offset ? FROM_C : 0);
    return roles[before->plain].produces ? matches & roles[operation->plain].reads : FROM_NONE;
}

#define STEP_KEY(handler, from) ((unsigned)(handler) << 3 | (from))
#define FUSION_KEY(first, second, third) ((unsigned)(first) << 22 | (second) << 11 | (third))

/* Fusions by their keys, with open addressing. A key of 0 marks a free place. */
static struct {
    uint32_t key;
    uint16_t handler;
} fusions[1 << FUSION_TABLE_BITS];

static_assert(HANDLER_COUNT < sizeof fusions / sizeof fusions[0] * 2 / 3, "the table is too full");

ALWAYS_INLINE size_t fusion_place(uint32_t key) {
    size_t place = (size_t)(key * GOLDEN_RATIO >> (64 - FUSION_TABLE_BITS));
    while (fusions[place].key != key && fusions[place].key != 0) {
        place = (place + 1) % (1 << FUSION_TABLE_BITS);
    }
    return place;
}

/* It runs as the program or library is loaded, so that no two threads can race to do it. */
__attribute__((constructor)) static void index_fusions(void) {
    static const uint32_t keys[] = {
#define X(first, second, from) \
    FUSION_KEY(HANDLER_##first, STEP_KEY(HANDLER_##second, FROM_##from), 0),
        FUSED_PAIRS(X)
#undef X
#define X(first, second, from, third, then_from)                         \
    FUSION_KEY(HANDLER_##first, STEP_KEY(HANDLER_##second, FROM_##from), \
               STEP_KEY(HANDLER_##third, FROM_##then_from)),
            FUSED_TRIPLES(X)
#undef X
    };
    for (size_t index = 0; index < sizeof keys / sizeof keys[0]; index++) {
        size_t place = fusion_place(keys[index]);
        fusions[place].key = keys[index];
        fusions[place].handler = (uint16_t)(PLAIN_HANDLER_COUNT + index);
    }
}

ALWAYS_INLINE Handler find_fusion(uint32_t key) {
    return fusions[fusion_place(key)].handler;
}

/* Each operation gets the fusion that makes the straight code from there on cheapest. Going
 * backwards, the cost of what follows each candidate is already known. */
void fuse_choose_handlers(Prototype *prototype) {
    Operation *operations = prototype->operations;
    unsigned costs[COST_WINDOW] = {0};
    FusionStep following[COST_WINDOW] = {
        0}; /* The step after each position; `plain` is 0 for none. */
    for (int position = prototype->instruction_count - 1; position >= 0; position--) {
        Operation *operation = &operations[position];
        int end = position + flow_width(prototype->instructions[position]);
        FusionStep second = {0};
        if (end < prototype->instruction_count && operations[end].handler >= FIRST_PLAIN_HANDLER) {
            second = (FusionStep){operations[end].plain,
                                  forwardable_operands(operation, &operations[end]),
                                  end + flow_width(prototype->instructions[end])};
        }
        following[position % COST_WINDOW] = second;

        Handler handler = prefix_handler(prototype, position);
        unsigned cost = costs[end % COST_WINDOW] + (second.forwardable != FROM_NONE);
        FusionStep third = following[end % COST_WINDOW];
        if (!handler && second.plain && operation->plain != HANDLER_general) {
            unsigned key =
                FUSION_KEY(operation->plain, STEP_KEY(second.plain, second.forwardable), 0);
            handler = find_fusion(key);
            bool reloads = !handler && second.forwardable != FROM_NONE;
            if (reloads) {
                handler =
                    find_fusion(FUSION_KEY(operation->plain, STEP_KEY(second.plain, FROM_NONE), 0));
            }
            if (handler) {
                cost = costs[second.end % COST_WINDOW] + (third.forwardable != FROM_NONE) + reloads;
            }
            Handler triple =
                third.plain ? find_fusion(key | STEP_KEY(third.plain, third.forwardable)) : 0;
            unsigned triple_cost = costs[third.end % COST_WINDOW] +
                                   (following[second.end % COST_WINDOW].forwardable != FROM_NONE);
            if (triple && triple_cost <= cost) {
                handler = triple;
                cost = triple_cost;
            }
        }
        operation->handler = handler ? handler : operation->plain;
        costs[position % COST_WINDOW] = cost + DISPATCH_COST;
    }
}
