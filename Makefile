# ./configure writes this, with the PHP that it was given.
-include configured.mk
PHP_CONFIG ?= php-config
export PHP_CONFIG
# PROFILE=dev builds faster. FEATURES=--no-default-features leaves the ClickHouse client out.
PROFILE ?= release
FEATURES ?=
TESTS ?= php-tests
PREFIX ?= /usr/local
DESTDIR ?= $(INSTALL_ROOT)

# Expanded only when used, because a target may have to install PHP first.
php = $(shell $(PHP_CONFIG) --php-binary)
extension_dir = $(shell $(PHP_CONFIG) --extension-dir)
# One folder for each PHP, so that switching rebuilds nothing.
target = target/php-$(shell $(PHP_CONFIG) --vernum)
cargo = PHP=$(php) PHP_CONFIG=$(shell command -v $(PHP_CONFIG)) CARGO_TARGET_DIR=$(target) cargo
library = $(target)/$(subst dev,debug,$(PROFILE))/libasync_pool.so
with_servers = scripts/with-servers "pgsql mysql redis clickhouse"

.PHONY: build demo test lint valgrind soak fuzz stock-suites bench install install-stubs uninstall deb clean

build:
	$(cargo) build --locked --profile $(PROFILE) $(FEATURES)
	install -D $(library) modules/async_pool.so

packages-%:
	@scripts/install-packages build $*

demo: packages-demo
	@$(MAKE) --no-print-directory build
	scripts/with-servers "" sh -c '"$$PHP" examples/demo.php'

test: packages-test
	@$(MAKE) --no-print-directory build run-tests

.PHONY: run-tests
run-tests:
	$(cargo) test --locked $(FEATURES) >$(target)/test.log 2>&1 || { cat $(target)/test.log; grep -q '\.\.\. FAILED' $(target)/test.log; }
	RUST_TEST_LOG=$(target)/test.log $(with_servers) scripts/run-phpt $(TESTS)

lint: packages-lint
	@$(MAKE) --no-print-directory run-linters

.PHONY: run-linters
run-linters:
	cargo fmt --check
	rustfmt --check --edition 2024 fuzz/targets/*.rs
	$(cargo) clippy --locked --all-targets -- -D warnings
	$(cargo) clippy --locked --no-default-features -- -D warnings
	$(cargo) clippy --locked --manifest-path fuzz/Cargo.toml -- -D warnings
	phpcs

# PCRE's JIT reads past the end of strings. The tests of scale measure memory and time, which valgrind changes.
# Servers run natively, and a script that a test starts gets a valgrind of its own.
valgrind: export VALGRIND_OPTS = --trace-children-skip=* --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite \
    --num-callers=30 --suppressions=$(CURDIR)/php-tests/support/valgrind.supp
valgrind: TESTS = $(filter-out %/scale %/chaos %/examples %/stock %/support, $(wildcard php-tests/*))
valgrind: packages-valgrind packages-test
	@$(MAKE) --no-print-directory build
	USE_ZEND_ALLOC=0 EXTRA_INI=pcre.jit=0 TEST_TIMEOUT=900 $(with_servers) scripts/run-phpt -m $(TESTS)

soak: packages-test
	@$(MAKE) --no-print-directory build
	scripts/with-servers "pgsql mysql" sh -c '"$$PHP" php-tests/support/chaos.php $(or $(SECONDS),600) $(or $(SEED),1)'

# Needs cargo-fuzz. Without a sanitizer, a stable compiler will do.
fuzz:
	for parser in sql clickhouse; do \
	    cargo fuzz run --sanitizer none $$parser -- -dict=fuzz/targets/$$parser.dict -max_total_time=$(or $(SECONDS),60) || exit; \
	done

stock-suites: packages-test
	@test -d "$(PHP_SOURCE)" || { echo "Set PHP_SOURCE to an unpacked source tree of this PHP."; exit 1; }
	@$(MAKE) --no-print-directory build
	scripts/with-servers "pgsql mysql" scripts/stock-suites $(PHP_SOURCE)

bench: packages-bench
	@$(MAKE) --no-print-directory build
	scripts/with-servers "pgsql mysql clickhouse" sh -c '"$$PHP" bench/run.php $(CASES)'

# After make, this needs no cargo, which sudo would not find.
install:
	@test -f $(library) && test -z "$$(find src build.rs Cargo.* -newer $(library))" || $(MAKE) --no-print-directory build
	install -D -m 644 $(library) $(DESTDIR)$(extension_dir)/async_pool.so
	@echo "Now add extension=async_pool.so to php.ini."

install-stubs:
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/php/async_pool stubs/*.php

uninstall:
	rm -f $(DESTDIR)$(extension_dir)/async_pool.so $(addprefix $(DESTDIR)$(PREFIX)/share/php/async_pool/, $(notdir $(wildcard stubs/*.php)))

deb: build
	scripts/make-deb $(library)

clean:
	rm -rf target modules
