#!/usr/bin/env bash
# Installs what Qt, OpenCV and MuJoCo need from a Linux system. Where that takes a password, it prints the command.
set -euo pipefail
[ "$(uname)" = Linux ] || exit 0
PATH=$PATH:/sbin:/usr/sbin

# What is needed, and the package that has it on Debian or Ubuntu, on Fedora, and on Arch.
needs="
libGL.so.1 libgl1 libglvnd-glx libglvnd
libEGL.so.1 libegl1 libglvnd-egl libglvnd
libglib-2.0.so.0 libglib2.0-0 glib2 glib2
libdbus-1.so.3 libdbus-1-3 dbus-libs dbus
libfontconfig.so.1 libfontconfig1 fontconfig fontconfig
libxkbcommon-x11.so.0 libxkbcommon-x11-0 libxkbcommon-x11 libxkbcommon-x11
libxcb-cursor.so.0 libxcb-cursor0 xcb-util-cursor xcb-util-cursor
libxcb-icccm.so.4 libxcb-icccm4 xcb-util-wm xcb-util-wm
libxcb-keysyms.so.1 libxcb-keysyms1 xcb-util-keysyms xcb-util-keysyms
libxcb-shape.so.0 libxcb-shape0 libxcb libxcb
libxcb-randr.so.0 libxcb-randr0 libxcb libxcb
libxcb-sync.so.1 libxcb-sync1 libxcb libxcb
libxcb-xfixes.so.0 libxcb-xfixes0 libxcb libxcb
${WITH_TEST_TOOLS:+Xvfb xvfb xorg-x11-server-Xvfb xorg-server-xvfb
libEGL_mesa.so.0 libegl-mesa0 mesa-libEGL mesa
xdotool xdotool xdotool xdotool}"

if command -v apt-get >/dev/null; then
    column=1 installer="apt-get update -qq && apt-get install -qq -y"
elif command -v dnf >/dev/null; then
    column=2 installer="dnf install -y"
elif command -v pacman >/dev/null; then
    column=3 installer="pacman -S --needed --noconfirm"
else
    column=0 installer=
fi

present=$(ldconfig -p 2>/dev/null || true)
missing=
while read -ra row; do
    [ ${#row[@]} -eq 0 ] || [[ $present == *"${row[0]} "* ]] || command -v "${row[0]}" >/dev/null ||
        missing+=" ${row[column]}"
done <<<"$needs"
[ -n "$missing" ] || exit 0

if [ -z "$installer" ]; then
    echo "The window needs these from your system's package manager:$missing" >&2
    exit 0
fi
[ "$(id -u)" -eq 0 ] && as_root= || as_root="sudo -n"
if $as_root true 2>/dev/null; then
    echo "Installing system libraries:$missing"
    $as_root env DEBIAN_FRONTEND=noninteractive sh -c "$installer$missing" >/dev/null && exit
fi
printf "Some system libraries are missing. Install them with:\n  sudo sh -c '%s'\n" "$installer$missing" >&2
