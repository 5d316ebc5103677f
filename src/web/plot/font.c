/* Letters made of strokes, so that a plot needs no font on the node that draws it. */
#include "web/plot/canvas.h"

enum { CAPITAL = 12, GAP = 3, BLANK = 2 };

/* Blanks part a glyph's strokes. A point is a digit for x, and a letter for y: e is the baseline, m
 * the top of a small letter, and q that of a capital. These are ASCII, from the blank. */
static const char *const glyphs[] = {"",
                                     "0q0i 0e0e",
                                     "0q0n 3q3n",
                                     "3q1e 7q5e 1m8m 0i7i",
                                     "6o5p1p0n1l5j6h5f1f0g 3r3d",
                                     "8q0e 1q0p0n1m2m3n3p2q1q 6i5h5f6e7e8f8h7i6i",
                                     "8e2m1o2q4q5o4m0i0g2e4e6g8j",
                                     "0q0n",
                                     "3r1o0l0i1f3c",
                                     "0r2o3l3i2f0c",
                                     "3p3j 0n6l 6n0l",
                                     "0j8j 4n4f",
                                     "1f1e0c",
                                     "0j5j",
                                     "0e0e",
                                     "5r0d",
                                     "3q1p0m0i1f3e5f6i6m5p3q",
                                     "1o3q3e 0e6e",
                                     "0o2q4q6o6m0e6e",
                                     "0p2q4q6o6m4k2k 4k6i6g4e2e0f",
                                     "5e5q0h7h",
                                     "6q1q0k2l4l6j6g4e2e0f",
                                     "5q3q1p0m0g2e4e6g6j4l2l0j",
                                     "0q6q2e",
                                     "2k0m0o2q4q6o6m4k2k0i0g2e4e6g6i4k",
                                     "1e3e5f6i6o4q2q0o0l2j4j6l",
                                     "0l0l 0e0e",
                                     "1l1l 1f1e0c",
                                     "7n0j7f",
                                     "0l7l 0h7h",
                                     "0n7j0f",
                                     "0o2q4q6o6m3j3i 3e3e",
                                     "6l4m2l2i4h6i 6m6h8h9j9m7p3p0m0g3d7d",
                                     "0e4q8e 2i6i",
                                     "0k4k6m6o4q0q0e5e7g7i5k4k",
                                     "8o6q3q1p0m0i1f3e6e8g",
                                     "0e0q4q7o8k7g4e0e",
                                     "6q0q0e6e 0k5k",
                                     "6q0q0e 0k5k",
                                     "8o6q3q1p0m0i1f3e6e8g8j5j",
                                     "0q0e 7q7e 0k7k",
                                     "0q4q 2q2e 0e4e",
                                     "5q5g3e2e0g",
                                     "0q0e 7q0i 2k7e",
                                     "0q0e6e",
                                     "0e0q4h8q8e",
                                     "0e0q7e7q",
                                     "3q1p0m0i1f3e5e7f8i8m7p5q3q",
                                     "0e0q5q7o7l5j0j",
                                     "3q1p0m0i1f3e5e7f8i8m7p5q3q 5h8d",
                                     "0e0q5q7o7m5k0k 4k7e",
                                     "7o5q2q0o0m2k5k7i7g5e2e0g",
                                     "0q8q 4q4e",
                                     "0q0h1f3e4e6f7h7q",
                                     "0q4e8q",
                                     "0q2e4o5o7e9q",
                                     "0q7e 7q0e",
                                     "0q4k8q 4k4e",
                                     "0q7q0e7e",
                                     "3r0r0c3c",
                                     "0r5d",
                                     "0r3r3c0c",
                                     "0m3q6m",
                                     "0c7c",
                                     "0r2p",
                                     "1m4m6k6e 6j2j0h0f1e4e6g",
                                     "0q0e 0k2m4m6k6g4e2e0g",
                                     "6l4m2m0k0g2e4e6f",
                                     "6q6e 6k4m2m0k0g2e4e6g",
                                     "0i6i6k4m2m0k0g2e4e6f",
                                     "5q3q2o2e 0m5m",
                                     "6m6c4a2a0b 6k4m2m0k0g2e4e6g",
                                     "0q0e 0k2m4m6k6e",
                                     "0m0e 0q0q",
                                     "2m2b1a0a 2q2q",
                                     "0q0e 5m0h 2j6e",
                                     "0q0f1e",
                                     "0m0e 0k2m3m4l4e 4k6m7m8l8e",
                                     "0m0e 0k2m4m6k6e",
                                     "2m0k0g2e4e6g6k4m2m",
                                     "0m0a 0k2m4m6k6g4e2e0g",
                                     "6m6a 6k4m2m0k0g2e4e6g",
                                     "0m0e 0j1l3m4m",
                                     "5l4m1m0l0j5h5f4e1e0f",
                                     "2p2f3e5e 0m5m",
                                     "0m0g2e4e6g 6m6e",
                                     "0m3e6m",
                                     "0m2e4l6e8m",
                                     "0m6e 6m0e",
                                     "0m3e 6m2b1a0a",
                                     "0m6m0e6e",
                                     "4r2q2l0j2i2d4c",
                                     "0r0c",
                                     "0r2q2l4j2i2d0c",
                                     "0i2k5i7k"};

static const struct {
    const char *character, *strokes;
} others[] = {
    {"°", "1q0p0n1m3m4n4p3q1q"}, {"²", "0q1r3r4p0l4l"},
    {"³", "0r3r4q2o4m3l0l"},     {"µ", "0m0a 0g2e4e6g 6m6e"},
    {"μ", "0m0a 0g2e4e6g 6m6e"}, {"·", "0j0j"},
    {"×", "0m6g 6m0g"},          {"θ", "3q1p0m0i1f3e5f6i6m5p3q 0k6k"},
    {"Δ", "0e4q8e0e"},           {"π", "0m8m 2m2e 6m6e"},
    {"ρ", "0a0k2m4m6k6g4e2e0g"},
};

/* A character that has no glyph is a box. */
static const char *take_glyph(const char **text)
{
    const char *start = (*text)++;
    if (*start >= ' ' && *start <= '~')
        return glyphs[*start - ' '];
    while ((**text & 0xC0) == 0x80)
        ++*text;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (after_prefix(start, others[i].character))
            return others[i].strokes;
    return "0e0o5o5e0e";
}

static int advance(const char *glyph)
{
    int width = *glyph ? 1 : BLANK;
    for (; *glyph; glyph++)
        if (*glyph >= '0' && *glyph <= '9')
            width = MAX(width, *glyph - '0');
    return width + GAP;
}

double text_width(const char *text, double size)
{
    double units = -GAP;
    while (*text)
        units += advance(take_glyph(&text));
    return fmax(units, 0) * size / CAPITAL;
}

static void draw_glyph(canvas_t *canvas, double x, double y, const char *glyph,
                       lettering_t lettering)
{
    double unit = lettering.size / CAPITAL, from[2] = {0};
    for (bool begins = true; *glyph; glyph += 2 + begins) {
        double along = (glyph[0] - '0') * unit, up = (glyph[1] - 'k') * unit;
        double to[2] = {lettering.upright ? x - up : x + along,
                        lettering.upright ? y - along : y - up};
        bool is_dot = to[0] == from[0] && to[1] == from[1];
        if (!begins)
            canvas_stroke(canvas, from[0], from[1], to[0], to[1], unit * (is_dot ? 2.2 : 1.35));
        memcpy(from, to, sizeof to);
        begins = glyph[2] == ' ';
    }
}

void canvas_text(canvas_t *canvas, double x, double y, const char *text, lettering_t lettering)
{
    double room = lettering.room > 0 ? lettering.room : INFINITY;
    lettering.size *= fmax(fmin(room / text_width(text, lettering.size), 1), 0.7);
    double width = fmin(text_width(text, lettering.size), room);
    double start = -width * lettering.anchor;
    for (double at = start; *text && at <= start + width;) {
        const char *glyph = take_glyph(&text);
        draw_glyph(canvas, lettering.upright ? x : x + at, lettering.upright ? y - at : y, glyph,
                   lettering);
        at += advance(glyph) * lettering.size / CAPITAL;
    }
    canvas_paint(canvas, 0x1F2430, NULL);
}
