/* An editor sends a file's text in UTF-8, whatever the file is saved in. The program's strings are
 * the bytes of the file, so the text must have that encoding again before it is compared. */
#include "core/reload/plan.h"
#include "text/encoding.h"

/* Comments do not matter. Gives the first string that is not ASCII, or one of kind TOKEN_END. */
static Tokens find_foreign_string(const Text *text) {
    Tokens tokens = tokens_open(text_string(text), text->length);
    while (tokens_next(&tokens)) {
        for (size_t index = 0; tokens.kind == TOKEN_STRING && index < tokens.length; index++) {
            if ((unsigned char)tokens.start[index] > 0x7F) {
                return tokens;
            }
        }
    }
    return (Tokens){.kind = TOKEN_END};
}

static bool has_string(const Text *text, const Tokens *wanted) {
    Tokens tokens = tokens_open(text_string(text), text->length);
    while (tokens_next(&tokens)) {
        if (tokens.length == wanted->length &&
            memcmp(tokens.start, wanted->start, tokens.length) == 0) {
            return true;
        }
    }
    return false;
}

static bool is_utf8_beyond_ascii(const Text *text) {
    bool is_ascii = true;
    for (size_t index = 0; is_ascii && index < text->length; index++) {
        is_ascii = (unsigned char)text->bytes[index] <= 0x7F;
    }
    return !is_ascii && utf8_is_valid(text->bytes, text->length);
}

/* A program with a legacy encoding may have some files in UTF-8, and a short legacy text may happen
 * to be valid UTF-8. */
static const char *recode(Text *new, const Text *old, const Encoding *encoding) {
    Tokens sample = find_foreign_string(old);
    bool has_sample = sample.kind != TOKEN_END;
    if (!encoding->name[0]) {
        return has_sample && !utf8_is_valid(sample.start, sample.length)
                   ? "the file that was loaded is not UTF-8, and the text is: set 'encoding'"
                   : NULL;
    }
    Text encoded = {0};
    bool is_whole = text_append_encoded(&encoded, encoding, text_string(new), new->length);
    bool stays = is_utf8_beyond_ascii(old) && !(has_sample && has_string(&encoded, &sample));
    if (!stays) {
        Text sent = *new;
        *new = encoded;
        encoded = sent;
    }
    text_free(&encoded);
    return stays || is_whole ? NULL : "the text has a character that the program's encoding lacks";
}

const char *recode_new_text(Plan *plan) {
    Text old = {0};
    sources_loaded_text(plan->reload->sources, plan->chunk, &old);
    const char *problem = recode(&plan->new.text, &old, plan->reload->encoding);
    bool has_failed = old.failed || plan->new.text.failed;
    text_free(&old);
    return has_failed ? "not enough memory" : problem;
}
