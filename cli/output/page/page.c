/* The page's frame, its text and its tables. */
#include "cli/output/page/page.h"
#include "cli/output/page/markup.h"

#include "cli/base/units.h"
#include "cli/output/stack_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* Defines `name` as the text of a source file. */
#define EMBED(name, path)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */

EMBED(page_frame, "cli/output/page/page.html");
EMBED(page_style, "cli/output/page/page.css");
EMBED(page_script, "cli/output/page/page.js");

enum { LONGEST_DETAIL = 2048, SHA256_SIZE = 32 };

struct page *page_new(const char *title, const char *subtitle)
{
    struct page *page = g_new(struct page, 1);
    *page = (struct page){.title = g_strdup(title),
                          .subtitle = g_strdup(subtitle),
                          .menu = g_string_new(NULL),
                          .body = g_string_new(NULL)};
    return page;
}

void page_free(struct page *page)
{
    if (!page)
        return;
    g_free(page->title);
    g_free(page->subtitle);
    g_string_free(page->menu, TRUE);
    g_string_free(page->body, TRUE);
    g_free(page);
}

/* The page's security policy lets only the script with this digest run. */
static char *script_digest(void)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_SIZE];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)page_script, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

/* Fills in each @NAME@ of the frame.  What is filled in is not searched again. */
static GString *assemble(const struct page *page)
{
    g_autoptr(GString) title = g_string_new(NULL), subtitle = g_string_new(NULL);
    markup_text(title, page->title, LONGEST_LABEL);
    markup_text(subtitle, page->subtitle ? page->subtitle : "", LONGEST_DETAIL);
    g_autofree char *digest = script_digest();
    const char *const fields[][2] = {
        {"TITLE", title->str},     {"SUBTITLE", subtitle->str}, {"MENU", page->menu->str},
        {"BODY", page->body->str}, {"STYLE", page_style},       {"SCRIPT", page_script},
        {"DIGEST", digest},
    };
    GString *whole = g_string_new(NULL);
    g_auto(GStrv) parts = g_strsplit(page_frame, "@", -1);
    for (size_t part = 0; parts[part]; part++) {
        const char *text = parts[part];
        for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
            if (strcmp(parts[part], fields[i][0]) == 0)
                text = fields[i][1];
        g_string_append(whole, text);
    }
    return whole;
}

void page_print(FILE *out, const struct page *page)
{
    g_autoptr(GString) whole = assemble(page);
    fputs(whole->str, out);
}

static void add_element(GString *markup, const char *opening, const char *text, const char *closing)
{
    g_string_append(markup, opening);
    markup_text(markup, text, LONGEST_DETAIL);
    g_string_append(markup, closing);
}

void page_section(struct page *page, const char *title)
{
    page->section_count++;
    g_string_append_printf(page->menu, "<a href=\"#section-%u\"", page->section_count);
    add_element(page->menu, ">", title, "</a>\n");
    g_string_append_printf(page->body, "<h2 id=\"section-%u\"", page->section_count);
    add_element(page->body, ">", title, "</h2>\n");
}

void page_heading(struct page *page, const char *title)
{
    add_element(page->body, "<h3>", title, "</h3>\n");
}

void page_paragraph(struct page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    add_element(page->body, "<p>", text, "</p>\n");
}

void page_notice(struct page *page, enum tone tone, const char *text)
{
    static const char *const classes[] = {
        [TONE_GOOD] = "good", [TONE_WARNING] = "warning", [TONE_BAD] = "bad"};
    g_string_append_printf(page->body, "<p class=\"notice %s\"", classes[tone]);
    add_element(page->body, ">", text, "</p>\n");
}

void page_preformatted(struct page *page, const char *text)
{
    g_string_append(page->body, "<pre>");
    markup_lines(page->body, text, LONGEST_PASSAGE);
    g_string_append(page->body, "</pre>\n");
}

void page_figure(struct page *page, const char *label, const char *value)
{
    add_element(page->body, "<div class=\"figure\"><b>", value, "</b> ");
    add_element(page->body, "", label, "</div>\n");
}

void page_table(struct page *page, const struct page_column *columns, size_t count)
{
    page->column_count = count;
    page->next_column = 0;
    g_string_append(page->body, "<div class=\"table\"><table><thead><tr>");
    for (size_t i = 0; i < count; i++)
        add_element(page->body,
                    columns[i].kind == COLUMN_NUMBER ? "<th class=\"number\"><button>" : "<th><button>",
                    columns[i].title, "</button></th>");
    g_string_append(page->body, "</tr></thead><tbody>\n");
}

static void open_cell(struct page *page)
{
    g_string_append(page->body, page->next_column == 0 ? "<tr><td" : "<td");
}

static void close_cell(struct page *page)
{
    page->next_column = (page->next_column + 1) % page->column_count;
    g_string_append(page->body, page->next_column == 0 ? "</td></tr>\n" : "</td>");
}

void page_cell_text(struct page *page, const char *text, const char *detail)
{
    open_cell(page);
    g_string_append(page->body, detail ? "><details><summary>" : ">");
    markup_text(page->body, text, LONGEST_LABEL);
    if (detail) {
        g_string_append(page->body, "</summary><pre>");
        markup_lines(page->body, detail, LONGEST_DETAIL);
        g_string_append(page->body, "</pre></details>");
    }
    close_cell(page);
}

void page_cell_stack(struct page *page, const char *text, const struct call_stack *stack)
{
    g_autoptr(GString) frames = g_string_new(NULL);
    for (size_t i = 0; i < stack->count; i++) {
        g_autofree char *location = frame_location(&stack->frames[i]);
        const char *function = stack->frames[i].function;
        g_string_append_printf(frames, "#%zu %s%s%s\n", i, function ? function : "", function ? " " : "",
                               location);
    }
    page_cell_text(page, text, stack->count > 0 ? frames->str : NULL);
}

static void add_number_cell(struct page *page, uint64_t value, const char *markup)
{
    open_cell(page);
    g_string_append_printf(page->body, " class=\"number\" data-value=\"%" PRIu64 "\">%s", value, markup);
    close_cell(page);
}

void page_cell_count(struct page *page, uint64_t count)
{
    add_number_cell(page, count, human_count(count).text);
}

void page_cell_bytes(struct page *page, uint64_t bytes)
{
    add_number_cell(page, bytes, human_size(bytes).text);
}

void page_cell_share(struct page *page, uint64_t part, uint64_t whole)
{
    unsigned tenths = whole ? (unsigned)(1000.0 * (double)MIN(part, whole) / (double)whole + 0.5) : 0;
    g_autofree char *markup = g_strdup_printf("<span class=\"share\" style=\"--share:%u%%\">%u.%u%%</span>",
                                              tenths / 10, tenths / 10, tenths % 10);
    add_number_cell(page, part, markup);
}

void page_table_end(struct page *page)
{
    g_string_append(page->body, "</tbody></table></div>\n");
}
