CFLAGS = -std=c11 -Wall -Wextra -O1 -Iinclude

all: build/moments build/checksum build/bench

build/%: tests/%.c $(wildcard src/*.c include/*.h tests/*.h)
	@mkdir -p build
	@$(CC) $(CFLAGS) $(CPPFLAGS) -o $@ $< src/*.c
