#include "transport/records.h"

#include "dap/json.h"

enum {
    RECORD_VALUE_LIMIT = 16,
};

static bool check(const PidDirectory *directory, const char *cause, Text *error) {
    if (cause) {
        text_format(error, "cannot use %s: %s", directory->path, cause);
    }
    return !cause;
}

bool records_directory(PidDirectory *directory, Text *error) {
    return check(directory, pid_directory_prepare(directory), error);
}

void record_format(Text *text, const Address *address, bool needs_token) {
    cJSON *record = cJSON_CreateObject();
    cJSON_AddStringToObject(record, "host", address->host);
    cJSON_AddNumberToObject(record, "port", address->port);
    cJSON_AddBoolToObject(record, "needsToken", needs_token);
    json_print(text, record);
    cJSON_Delete(record);
}

bool record_parse(ServerRecord *record, const char *bytes, size_t length) {
    Text ignored = {0};
    cJSON *json = json_parse(bytes, length, RECORD_VALUE_LIMIT, &ignored);
    record->needs_token = json_is_true(json, "needsToken");
    bool is_valid = address_set(&record->address, json_string(json, "host", NULL),
                                json_integer(json, "port", -1), &ignored);
    cJSON_Delete(json);
    text_free(&ignored);
    return is_valid;
}

bool record_publish(PidFile *file, const Address *address, bool needs_token, Text *error) {
    Text json = {0};
    record_format(&json, address, needs_token);
    PidDirectory directory;
    bool is_published =
        records_directory(&directory, error) &&
        check(&directory, pid_file_publish(file, &directory, json.bytes, json.length), error);
    text_free(&json);
    return is_published;
}

const ServerRecord *records_find(const ServerRecords *records, int pid) {
    for (size_t index = 0; index < records->count; index++) {
        if (records->items[index].pid == pid) {
            return &records->items[index];
        }
    }
    return NULL;
}

typedef struct RecordListing {
    ServerRecords *records;
    bool is_complete;
} RecordListing;

static void add_record(void *context, int pid, const char *bytes, size_t length) {
    RecordListing *listing = context;
    ServerRecord record = {.pid = pid};
    if (!records_find(listing->records, pid) && record_parse(&record, bytes, length)) {
        record.address.pid = pid;
        listing->is_complete &= ARRAY_PUSH(listing->records, record);
    }
}

bool records_list(ServerRecords *records, Text *error) {
    PidDirectory directory;
    if (!records_directory(&directory, error)) {
        return false;
    }
    RecordListing listing = {records, true};
    pid_files_visit(&directory, add_record, &listing);
    return check(&directory, listing.is_complete ? NULL : "out of memory", error);
}
