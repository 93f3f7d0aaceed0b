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
target = target/php-$(shell $(PHP_CONFIG) --vernum)$(shell $(php) -n -r 'echo PHP_ZTS ? "-zts" : "";')$(addprefix -,$(CARGO_BUILD_TARGET))
# Given the source of its PHP, the build checks every mirrored struct against the real header. make php-source gets Debian's.
debian_source = $(CURDIR)/target/source-$(shell $(PHP_CONFIG) --vernum)
php_source = $(or $(PHP_SOURCE),$(wildcard $(debian_source)))
cargo = PHP=$(php) PHP_SOURCE=$(php_source) PHP_CONFIG=$(shell command -v $(PHP_CONFIG)) CARGO_TARGET_DIR=$(target) cargo
library = $(target)$(addprefix /,$(CARGO_BUILD_TARGET))/$(subst dev,debug,$(PROFILE))/libasync_pool.so
with_servers = scripts/with-servers "pgsql mysql redis clickhouse"

.PHONY: build demo test lint valgrind xdebug soak fuzz stock-suites bench install install-stubs uninstall deb clean

build:
	$(cargo) build --locked --profile $(PROFILE) $(FEATURES)
	install -D $(library) modules/async_pool.so

# What the tests need compiled. It leaves modules/ alone, so that tests on another PHP can run meanwhile.
.PHONY: compile
compile:
	$(cargo) build --quiet --locked --profile $(PROFILE) $(FEATURES)
	$(cargo) test --quiet --locked --no-run $(FEATURES)

packages-%:
	@scripts/install-packages build $*

demo: packages-demo
	@$(MAKE) --no-print-directory build
	scripts/with-servers "" sh -c '"$$PHP" examples/demo.php'

test: packages-test
	@EVENT_LOOPS_VENDOR=$${EVENT_LOOPS_VENDOR:-$$(scripts/fetch-event-loops)} $(MAKE) --no-print-directory build run-tests

.PHONY: run-tests
run-tests:
	$(cargo) test --locked $(FEATURES) >$(target)/test.log || { cat $(target)/test.log; grep -q '\.\.\. FAILED' $(target)/test.log; }
	RUST_TEST_LOG=$(target)/test.log $(with_servers) scripts/run-phpt $(TESTS)

# The tests that reach PostgreSQL or MySQL, on the servers that Debian does not have. Needs micromamba.
.PHONY: test-other-servers
test-other-servers: TESTS = $(shell grep -lE 'Database::|TEST_(PGSQL|MYSQL)|deaths.inc|chaos|random-programs|random-trees' php-tests/*/*.phpt)
test-other-servers: packages-test
	@$(MAKE) --no-print-directory build
	@scripts/with-other-servers $(with_servers) scripts/run-phpt $(TESTS)

# Debian's FPM, phpredis and Xdebug do not fit this PHP.
zts = $(CURDIR)/target/zts-php
$(zts)/bin/php-config: | packages-zts
	scripts/build-php zts $(zts)

.PHONY: test-zts
test-zts: TESTS = $(filter-out %/fpm %/scale %/stock %/support, $(wildcard php-tests/*)) \
    $(shell grep -LE 'php-fpm|new Fpm|xdebug' php-tests/scale/*.phpt)
test-zts: packages-test $(zts)/bin/php-config
	@$(MAKE) --no-print-directory build run-tests PHP_CONFIG=$(zts)/bin/php-config TESTS="$(TESTS)"
	PHP_CONFIG=$(zts)/bin/php-config $(with_servers) sh -c '"$$PHP" php-tests/support/threads.php'

# On Debian 12 for x86-64, with micromamba. Neither PHP has Xdebug, and that for musl has no phpredis.
.PHONY: test-arm64 test-musl
test-arm64: TESTS = $(addprefix php-tests/, tasks sync pool pdo)
test-musl: TESTS = $(addprefix php-tests/, tasks sync pool pdo clients globals lifecycle)
test-arm64 test-musl: packages-test
	@scripts/on-platform $(subst test-,,$@) $(MAKE) --no-print-directory build run-php-tests TESTS="$(TESTS)"

.PHONY: run-php-tests
run-php-tests:
	$(with_servers) scripts/run-phpt $(TESTS)

suite = $(shell . /etc/os-release && echo $$VERSION_CODENAME)

.PHONY: php-source test-layouts
php-source: packages-layouts
	@test -f $(debian_source)/ext/redis/common.h || { \
	    scripts/debian-fetch $(suite) source $(debian_source) php$$($(PHP_CONFIG) --version | cut -d . -f 1,2) && \
	    scripts/debian-fetch $(suite) source $(debian_source)/ext/redis php-redis; }

test-layouts: packages-test $(if $(PHP_SOURCE),,php-source)
	@$(MAKE) --no-print-directory build
	PHP_SOURCE=$(or $(PHP_SOURCE),$(debian_source)) scripts/with-servers "pgsql mysql" sh -c '"$$PHP" php-tests/support/moved-fields.php'

lint: packages-lint
	@$(MAKE) --no-print-directory run-linters

# The type checker for PHP. Neither Debian nor conda-forge has one, and unoptimised it builds in about three minutes.
mago = $(HOME)/.cache/async_pool/mago-1.29.0
$(mago)/bin/mago:
	CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --locked --debug --root $(mago) mago@1.29.0

.PHONY: type-checker clippy run-linters
type-checker: $(mago)/bin/mago

clippy:
	$(cargo) clippy --quiet --locked --all-targets -- -D warnings
	$(cargo) clippy --quiet --locked --no-default-features -- -D warnings
	$(cargo) clippy --quiet --locked --manifest-path fuzz/Cargo.toml -- -D warnings

run-linters: type-checker clippy
	PHP=$(php) scripts/check-structure --self-test
	PHP=$(php) scripts/check-structure
	cargo fmt --check
	rustfmt --check --edition 2024 fuzz/targets/*.rs
	phpcs
	MAGO_LOG=warn $(mago)/bin/mago --config scripts/mago/main.toml analyze --minimum-fail-level warning
ifdef EVENT_LOOPS_VENDOR
	ln -sfn $(EVENT_LOOPS_VENDOR) target/vendor
	MAGO_LOG=warn $(mago)/bin/mago --config scripts/mago/event-loops.toml analyze --minimum-fail-level warning
else
	@echo "The bridges to event loops were not type-checked, because EVENT_LOOPS_VENDOR is not set."
endif

# PCRE's JIT reads past the end of strings. The tests of scale and overload measure memory and time, which valgrind changes.
# Servers and FPM run natively, and a script that a test starts gets a valgrind of its own.
valgrind: export VALGRIND_OPTS = --trace-children-skip=* --leak-check=full --show-leak-kinds=definite --errors-for-leak-kinds=definite \
    --num-callers=30 --suppressions=$(CURDIR)/php-tests/support/valgrind.supp
valgrind: TESTS = $(filter-out %/scale %/fpm %/overload %/chaos %/examples %/stock %/support, $(wildcard php-tests/*))
valgrind: packages-valgrind packages-test
	@$(MAKE) --no-print-directory build
	USE_ZEND_ALLOC=0 EXTRA_INI=pcre.jit=0 TEST_TIMEOUT=900 $(with_servers) scripts/run-phpt -m $(TESTS)

# run-tests.php turns Xdebug off through its setting, which the variable overrides. The line before the tests fails unless it does.
xdebug: export XDEBUG_MODE = develop,coverage
xdebug: export EXTRA_INI = zend_extension=xdebug
xdebug: TESTS = php-tests/tasks php-tests/sync php-tests/lifecycle
xdebug: packages-test
	@$(MAKE) --no-print-directory build
	scripts/with-servers "" sh -c '"$$PHP" -d xdebug.mode=off -r "exit(xdebug_info(\"mode\") ? 0 : 1);"'
	scripts/with-servers "pgsql mysql redis" scripts/run-phpt $(TESTS)

soak: packages-soak packages-test
	@$(MAKE) --no-print-directory build
	scripts/with-servers "pgsql mysql" sh -c '"$$PHP" php-tests/support/chaos.php $(or $(SECONDS),600) $(or $(SEED),1)'
	scripts/with-servers "pgsql mysql" sh -c '"$$PHP" php-tests/support/random-programs.php $(or $(SEED),1) $(or $(PROGRAMS),5000)'
	scripts/with-servers "pgsql mysql" sh -c '"$$PHP" php-tests/support/random-trees.php $(or $(SEED),1) $(or $(TREES),3000)'
	scripts/with-servers "pgsql mysql" sh -c '"$$PHP" php-tests/support/fpm-soak.php $(or $(FPM_SECONDS),120)'

# Needs cargo-fuzz. Without a sanitizer, a stable compiler will do.
fuzz:
	for parser in sql clickhouse; do \
	    cargo fuzz run --sanitizer none $$parser -- -dict=fuzz/targets/$$parser.dict -max_total_time=$(or $(SECONDS),60) || exit; \
	done

stock-suites: packages-test $(if $(PHP_SOURCE),,php-source)
	@$(MAKE) --no-print-directory build
	scripts/with-servers "pgsql mysql" scripts/stock-suites $(or $(PHP_SOURCE),$(debian_source))

bench: packages-bench
	@$(MAKE) --no-print-directory build
	$(with_servers) sh -c '"$$PHP" bench/run.php $(CASES)'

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

.PHONY: dist test-packages
dist: build
	scripts/make-dist $(library)

test-packages: packages-demo packages-packaging
	scripts/test-packages

clean:
	rm -rf target modules
