name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # `platform` is VS Code's name for the target. The oldest Ubuntu sets the glibc needed.
        include:
          - { os: ubuntu-22.04, target: x86_64-unknown-linux-gnu, platform: linux-x64 }
          - { os: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu, platform: linux-arm64 }
          - { os: macos-15-intel, target: x86_64-apple-darwin, platform: darwin-x64 }
          - { os: macos-15, target: aarch64-apple-darwin, platform: darwin-arm64 }
          - { os: windows-2022, target: x86_64-pc-windows-msvc, platform: win32-x64 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      PLATFORM: ${{ matrix.platform }}
      PROGRAM: target/${{ matrix.target }}/release/anchor-ls${{ matrix.platform == 'win32-x64' && '.exe' || '' }}
      # Set, though empty, so that no Cargo config can build for the runner's own CPU.
      RUSTFLAGS: ${{ matrix.platform == 'win32-x64' && '-C target-feature=+crt-static' || '' }}
      LLAMA_STATIC_CRT: "1"
      CMAKE_MSVC_RUNTIME_LIBRARY: MultiThreaded
      LLAMA_BUILD_SHARED_LIBS: "0"
      MACOSX_DEPLOYMENT_TARGET: "13.3"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false

      - name: Check that the tag, the crate and the extension have one version
        run: |
          grep -x "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
          test "$(jq -j .version editors/vscode/package.json)" = "${GITHUB_REF_NAME#v}"

      - name: Install Rust
        run: rustup toolchain install stable --profile minimal --target "$TARGET"
      - name: Install libclang
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y libclang-dev

      # Only llama.cpp gets these. The Rust code stays baseline x86-64, so that it can tell an
      # older CPU what is missing, and chooses its kernel's wider paths at run time.
      - name: Build llama.cpp for AVX2
        if: startsWith(matrix.target, 'x86_64')
        run: printf 'GGML_%s=ON\n' SSE42 AVX AVX2 BMI2 FMA F16C >>"$GITHUB_ENV"
      - name: Leave Metal to Apple silicon
        if: matrix.target == 'x86_64-apple-darwin'
        run: echo GGML_METAL=OFF >>"$GITHUB_ENV"

      - name: Build
        run: cargo +stable build --release --locked --target "$TARGET"
      - name: Generate a few tokens
        run: |
          "$PROGRAM" model pull smollm2-135m
          ANCHOR_LS_MODEL=smollm2-135m "$PROGRAM" doctor
      - name: Check that a CPU without AVX2 gets a message
        if: matrix.target == 'x86_64-unknown-linux-gnu'
        run: |
          sudo apt-get install -y qemu-user
          output=$(qemu-x86_64 -cpu Nehalem "$PROGRAM" doctor 2>&1 || true)
          grep "needs AVX2" <<<"$output"

      - name: Package the server
        run: |
          name=anchor-ls-$GITHUB_REF_NAME-$TARGET
          mkdir dist "$name"
          cp "$PROGRAM" README.md LICENSE-* "$name"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "dist/$name.zip" "$name"
          else
            tar czf "dist/$name.tar.gz" "$name"
          fi
      - name: Package the VS Code extension, with the server in it
        run: |
          mkdir editors/vscode/server
          cp "$PROGRAM" editors/vscode/server
          cp LICENSE-* editors/vscode
          cd editors/vscode
          npm ci
          npm run package -- --target "$PLATFORM" --out "../../dist/anchor-ls-$GITHUB_REF_NAME-$PLATFORM.vsix"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Publish a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum anchor-ls-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes anchor-ls-* SHA256SUMS
