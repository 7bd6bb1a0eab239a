/* Whether the file that a chunk's name leads to is really the chunk's. */
#include "sources/catalog.h"
#include "sources/inline_block.h"
#include "sources/path.h"

/* A map accounts for other lines, and a reload gives its own text. */
static bool can_be_checked(const Chunk *chunk) {
    return chunk->origins.count == 1 && !chunk->origins.items[0].is_reloaded;
}

int ownership_find_missing_line(const Chunk *chunk, const char *path) {
    FileStamp stamp;
    Text file = {0};
    InlineBlock block = {0};
    int line = 0;
    bool is_apart = chunk->sample.compile && !chunk->text.bytes;
    bool has_evidence =
        is_apart || chunk->named_line > 0 || chunk->has_own_text || chunk->lines.count > 0;
    /* A file that has been edited since the load is still the chunk's, with a warning. */
    if (!has_evidence || !can_be_checked(chunk) || !disk_stamp(path, &stamp) ||
        (stamp.modified > chunk->loaded_after && !is_apart) || !disk_read(path, &file)) {
        line = 0;
    } else if (is_apart && versions_rule_out(&file, &chunk->sample)) {
        line = chunk->sample.first_line > 0 ? chunk->sample.first_line : 1;
    } else if (chunk->named_line > 0) {
        bool is_there = inline_block_named(&file, chunk->name.bytes + 1, chunk->named_line, &block);
        line = is_there && block.keeps_lines ? 0 : chunk->named_line;
    } else {
        line = line_check_numbers(&file, path, &chunk->lines);
        if (line == 0 && chunk->has_own_text) {
            line = line_check_text(&file, path, chunk->text.bytes, chunk->text.length);
        }
    }
    text_free(&file);
    text_free(&block.code);
    return line;
}

/* The user has said where names start, and has a file there, while the one that the name led to is
 * outside that folder and every mapping. Only the code's own text can speak for that one then. */
static bool is_outranked(const Sources *sources, const Chunk *chunk) {
    const Settings *settings = &sources->editor.settings;
    const PathMapping *project = &settings->project;
    const Origin *origin = &chunk->origins.items[0];
    if (!settings->is_project_chosen || !project->real_remote || path_is_absolute(origin->label) ||
        settings_map(settings, &origin->location) ||
        path_below(origin->location.real_path, project->real_remote) ||
        (chunk->has_own_text && chunk->text_is_file)) {
        return false;
    }
    DiskLocation named = location_at(project->remote, origin->label);
    bool is_other = named.real_path && !location_is_same(&named, &origin->location) &&
                    ownership_find_missing_line(chunk, named.real_path) == 0;
    location_free(&named);
    return is_other;
}

void ownership_review(Sources *sources, Chunk *chunk) {
    const char *path = chunk_location(chunk)->real_path;
    if (!path || !can_be_checked(chunk)) {
        return;
    }
    bool is_proven = chunk->has_own_text && chunk->text_is_file;
    if (is_outranked(sources, chunk) ||
        (!is_proven && ownership_find_missing_line(chunk, path) != 0)) {
        chunk_leave_file(chunk);
    }
}
