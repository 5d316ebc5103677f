#include "config/check.h"

#include "config/xml.h"

adios1_findings_t weir_adios1_check(const char *path,
                                    void (*tell)(const char *message, bool is_error, void *context))
{
    xml_t xml = {.path = path, .tell = tell};
    xml_load_file(&xml, true);
    adios1_findings_t findings = {xml.groups.count, 0, xml.errors, xml.warnings};
    for (size_t i = 0; i < xml.groups.count; i++)
        findings.variables += ((const group_t *)xml.groups.items[i])->variables.count;
    xml_free(&xml);
    return findings;
}
