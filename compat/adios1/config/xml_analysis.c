/* <analysis>, which gives a variable the breaks of a histogram. */
#include <math.h>
#include <stdio.h>

#include "config/xml.h"

enum { MOST_BREAKS = 65536 };

/* Makes room for `count` of them, and gives where the first goes. */
static char *begin_breaks(char **breaks, size_t count)
{
    return *breaks = zeroed(count + 1, sizeof ";-1.2345678901234567e+308");
}

static char *add_break(char *end, bool is_first, double value)
{
    /* As digits and an exponent, so that no locale's decimal mark gets in. */
    char text[40];
    snprintf(text, sizeof text, "%.16e", value);
    char *mark = text + strspn(text, "-0123456789");
    return end + sprintf(end, "%s%.*s.%s", is_first ? "" : ";", (int)(mark - text), text,
                         mark + strcspn(mark, "0123456789"));
}

static int list_breaks(const char *text, char **breaks)
{
    list_t items = list_split(text, ",");
    double value = 0, previous = 0;
    bool ascend = items.count > 0 && items.count <= MOST_BREAKS;
    char *end = begin_breaks(breaks, ascend ? items.count : 0);
    for (size_t i = 0; ascend && i < items.count; i++, previous = value) {
        ascend = parse_real(items.items[i], &value) && (i == 0 || value > previous);
        if (ascend)
            end = add_break(end, i == 0, value);
    }
    list_free(&items, free);
    return ascend
               ? 0
               : fail(err_histogram_error,
                      "break-points must be up to %d ascending numbers with commas", MOST_BREAKS);
}

int xml_read_analysis(xml_t *xml, const element_t *element)
{
    group_t *group;
    variable_t *variable;
    const char *name;
    xml_expect(xml, element, " group adios-group var break-points min max count ");
    TRY(xml_find_group(xml, element,
                       element_value(element, "adios-group") ? "adios-group" : "group", &group));
    TRY(xml_require(xml, element, "var", &name));
    TRY(variable_find(group, name, &variable));
    if (variable->type == adios_string || variable->type == adios_complex ||
        variable->type == adios_double_complex)
        return fail(err_histogram_error, "'%s' is of type %s, so it has no histogram", name,
                    type_name(variable->type));
    free(variable->breaks);
    variable->breaks = NULL;
    if (element_value(element, "break-points"))
        return list_breaks(element_value(element, "break-points"), &variable->breaks);

    double least, most, count;
    TRY(xml_number(xml, element, "min", &least));
    TRY(xml_number(xml, element, "max", &most));
    TRY(xml_number(xml, element, "count", &count));
    if (least >= most || !isfinite((most - least) * count) || count < 1 || count >= MOST_BREAKS ||
        count != (int)count)
        return fail(err_histogram_error,
                    "min must be below max, and count a whole number from 1 to %d",
                    MOST_BREAKS - 1);
    char *end = begin_breaks(&variable->breaks, (size_t)count + 1);
    for (int i = 0; i <= (int)count; i++)
        end = add_break(end, i == 0, least + i * (most - least) / count);
    return 0;
}
