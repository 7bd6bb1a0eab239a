#include "bytecode/input.h"

bool input_refill(Input *input) {
    size_t size = 0;
    const char *piece = input->read ? input->read(input->context, &size) : NULL;
    if (!piece || size == 0) {
        input->read = NULL;
        return false;
    }
    input->next = piece;
    input->end = piece + size;
    input->total += size;
    return true;
}
