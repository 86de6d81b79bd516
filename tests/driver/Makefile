# Builds the test driver, an OpenCL layer. Needs a C compiler and the OpenCL headers.
LIBRARY := ../../build/libclmem_test_driver.so
OBJECT_DIR := ../../build/test-driver
OBJECTS := $(patsubst %.c,$(OBJECT_DIR)/%.o,$(wildcard *.c))
CFLAGS ?= -O1 -g
REQUIRED_FLAGS := -std=gnu11 -Wall -Wextra -Werror -fPIC -fvisibility=hidden -pthread

# Linked under another name first, so that no process loads half a library.
$(LIBRARY): $(OBJECTS)
	$(CC) -shared -pthread -Wl,-z,nodelete -Wl,-z,defs -Wl,-Bsymbolic $(LDFLAGS) -o $@.new $^
	mv $@.new $@

$(OBJECT_DIR)/%.o: %.c $(wildcard *.h) Makefile
	@mkdir -p $(OBJECT_DIR)
	$(CC) $(REQUIRED_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

$(OBJECT_DIR)/faults.o: $(wildcard faults/*.def)
