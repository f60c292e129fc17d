#include "keyspace/types/stream_id.h"

#include <inttypes.h>
#include <stdio.h>

struct slice stream_id_format(char room[STREAM_ID_TEXT_MAX], struct stream_id id) {
    if (UNLIKELY((id.ms | id.sequence) > INT64_MAX))
        return (struct slice){
            room, (size_t)snprintf(room, STREAM_ID_TEXT_MAX, "%" PRIu64 "-%" PRIu64, id.ms, id.sequence)};
    size_t length = number_format(room, (int64_t)id.ms);
    room[length++] = '-';
    return (struct slice){room, length + number_format(room + length, (int64_t)id.sequence)};
}
