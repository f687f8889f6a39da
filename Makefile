# docs/development.md describes these targets. ARGS goes to pytest, as in `make test-api ARGS="-k token"`.

PYTHON := .venv/bin/python
STATIC := target/static/volwarden
IMAGE := localhost/volwarden:dev
HOST = $(shell rustc --print host-tuple)
BUILDER ?= $(if $(shell command -v buildah),buildah,docker)
# Its own store, which needs neither overlayfs nor the user's images.
BUILDAH = buildah --storage-driver vfs --root $(CURDIR)/target/buildah
PACKAGES := buildah busybox-static chromium conntrack containerd containernetworking-plugins docker-registry \
  iproute2 iptables runc

.PHONY: build demo test test-cli test-api test-browser test-shared test-install bench-cli bench-explain bench-images e2e
.PHONY: release layout image generate format lint packages

build:
	cargo build --locked

demo: build .venv/lab
	@$(PYTHON) -m lab.demo

test: .venv/lab
	cargo test --locked
	$(MAKE) test-cli test-api

test-cli: build .venv/lab
	cargo build --locked --example as-json
	$(PYTHON) -m pytest tests/cli $(ARGS)

test-api: build .venv/lab
	$(PYTHON) -m pytest tests/api $(ARGS)

test-browser: build .venv/lab
	$(PYTHON) -m pytest tests/browser $(ARGS)

test-shared: build .venv/lab
	$(PYTHON) -m pytest tests/shared $(ARGS)

e2e: build image .venv/lab
	$(PYTHON) -m lab.released
	VOLWARDEN_BINARY=$(STATIC) VOLWARDEN_IMAGE=target/volwarden-image.tar $(PYTHON) -m lab.sandbox pytest tests/e2e $(ARGS)

test-install: .venv/lab
	$(PYTHON) -m pytest tests/install $(ARGS)

bench-cli: release .venv/lab
	VOLWARDEN_BINARY=$(STATIC) $(PYTHON) -m benches.cli $(ARGS)

bench-images: release .venv/lab
	VOLWARDEN_BINARY=$(STATIC) $(PYTHON) -m benches.images $(ARGS)

bench-explain: release .venv/lab
	VOLWARDEN_BINARY=$(STATIC) $(PYTHON) -m benches.explain $(ARGS)

# Naming the target keeps the flag away from build scripts and procedural macros, which cannot be static.
release:
	RUSTFLAGS="-C target-feature=+crt-static" cargo rustc --locked --release --target $(HOST) --bin volwarden -- \
	  -C strip=none -C link-arg=-Wl,-T,link/server.ld
	install -D --strip target/$(HOST)/release/volwarden $(STATIC)

# Cargo does not know that the link depends on the script.
layout: release .venv/lab
	$(PYTHON) -m benches.layout target/$(HOST)/release/volwarden
	touch src/main.rs

image: release
	rm -f target/volwarden-image.tar
ifeq ($(BUILDER),buildah)
	$(BUILDAH) build --quiet --isolation chroot --pull-never --build-arg BINARY=prebuilt -t $(IMAGE) -f Dockerfile $(dir $(STATIC))
	$(BUILDAH) push --quiet $(IMAGE) docker-archive:target/volwarden-image.tar:$(IMAGE)
	$(BUILDAH) rmi --all --force >/dev/null
else
	$(BUILDER) build --build-arg BINARY=prebuilt -t $(IMAGE) -f Dockerfile $(dir $(STATIC))
	$(BUILDER) save -o target/volwarden-image.tar $(IMAGE)
endif

generate: build .venv/lab
	$(PYTHON) -m lab.values
	target/debug/volwarden rules --markdown >docs/rules.md
	UPDATE_DOCS=1 cargo test --locked --test cli docs

# A macro declares the rules' modules, and cargo fmt does not look into it.
format: .venv/lint
	cargo fmt
	rustfmt --edition 2024 src/engine/rules/*.rs
	.venv/bin/ruff format

lint: .venv/lint
	cargo fmt --check
	rustfmt --check --edition 2024 src/engine/rules/*.rs
	cargo clippy --locked --all-targets -- -D warnings
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	git grep -nE '^#!.*\b(ba)?sh$$' | awk -F: '$$2 == 1 {print $$1}' | xargs $(PYTHON) -m lab.tools shellcheck
	$(PYTHON) -m lab.tools helm lint --strict charts/volwarden

bench: release benches/floor/Cargo.lock .venv/lab
	RUSTFLAGS="-C target-feature=+crt-static" cargo build --release --target $(HOST) \
	  --manifest-path benches/floor/Cargo.toml --target-dir target
	VOLWARDEN_BINARY=$(STATIC) $(PYTHON) -m benches.run target/$(HOST)/release/floor $(ARGS)
	$(MAKE) bench-images ARGS=

soak: release .venv/lab
	VOLWARDEN_BINARY=$(STATIC) $(PYTHON) -m benches.soak $(ARGS)

# Needs `cargo install --locked cargo-fuzz`. Sanitizers need nightly Rust, and volwarden has no unsafe code.
fuzz: fuzz-review fuzz-annotations fuzz-fix fuzz-layer fuzz-file fuzz-script fuzz-names

fuzz-%: fuzz/Cargo.lock
	mkdir -p fuzz/corpus/$*
	cargo fuzz run --sanitizer none --codegen-units 16 $* fuzz/corpus/$* fuzz/seeds/$* -- \
	  -dict=fuzz/dictionary -timeout=10 -max_len=8192 -len_control=0 -max_total_time=600 $(ARGS)

%/Cargo.lock: Cargo.lock
	cp $< $@

lint: lint-side-packages lint-dependencies

lint-side-packages: fuzz/Cargo.lock benches/floor/Cargo.lock
	for package in $(^D); do \
	  cargo fmt --check --manifest-path $$package/Cargo.toml && \
	  cargo clippy --manifest-path $$package/Cargo.toml --target-dir target --no-default-features -- -D warnings || exit; \
	done

lint-dependencies: .venv/lab
	$(PYTHON) -m lab.tools cargo-deny --locked check licenses bans sources

.PHONY: bench soak fuzz lint-side-packages lint-dependencies

packages:
	dpkg -s $(PACKAGES) >/dev/null 2>&1 || { apt-get update -qq && \
	  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(PACKAGES); }

.venv/lab: lab/requirements.txt
	python3 -m venv .venv
	$(PYTHON) -m pip install --quiet --requirement $<
	@touch $@

.venv/lint: lab/requirements-lint.txt .venv/lab
	$(PYTHON) -m pip install --quiet --requirement $<
	@touch $@
