#ifndef CHECKSUM_H
#define CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

uint16_t checksum(const uint8_t *bytes, size_t length);
bool checksum_frame_ok(const uint8_t *frame, size_t length);

#endif
