# Turns the Markdown of docs/ into the body of a man page. A table becomes a list of its rows.

BEGIN {
    special["\\"] = "\\e"; special["-"] = "\\-"; special["'"] = "\\(aq"; special["\""] = "\\(dq"
    special["~"] = "\\(ti"; special["^"] = "\\(ha"; special["`"] = "\\(ga"
}

function escaped(text,    out, i, c) {
    for (i = 1; i <= length(text); i++) {
        c = substr(text, i, 1)
        out = out (c in special ? special[c] : c)
    }
    return (out ~ /^\./ ? "\\&" : "") out
}

# A link keeps its text, and names the page that it leads to.
function unlinked(text,    out, link, label, page) {
    while (match(text, /\[[^][]*\]\([^)]*\)/)) {
        out = out substr(text, 1, RSTART - 1)
        link = substr(text, RSTART + 1, RLENGTH - 2)
        text = substr(text, RSTART + RLENGTH)
        label = substr(link, 1, index(link, "](") - 1)
        page = substr(link, length(label) + 3)
        sub(/#.*/, "", page)
        out = out (page == "" ? label : page == label ".md" ? page : label " (" page ")")
    }
    return out text
}

function prose(text,    parts, count, i, out) {
    count = split(unlinked(text), parts, "`")
    for (i = 1; i <= count; i++) {
        if (i % 2)
            gsub(/\*\*/, "", parts[i])
        out = out (i % 2 ? escaped(parts[i]) : "\\fB" escaped(parts[i]) "\\fR")
    }
    return out
}

function begin(macro) {
    if (!(after_heading && macro == ".PP"))
        print macro
    after_heading = 0
}

function end_paragraph() {
    if (paragraph != "")
        print prose(paragraph)
    paragraph = ""
}

function split_row(line, cells,    count, i) {
    gsub(/\\\|/, "\001", line)
    count = split(substr(line, 2, length(line) - 2), cells, "|")
    for (i = 1; i <= count; i++) {
        gsub(/^ +| +$/, "", cells[i])
        gsub("\001", "|", cells[i])
    }
    return count
}

function print_row(    i, said) {
    split_row($0, row)
    begin(".TP")
    print prose(row[1])
    for (i = 2; i <= columns; i++) {
        if (row[i] == "")
            continue
        if (said++)
            print ".br"
        print prose((columns > 2 && heading[i] != "meaning" ? heading[i] ": " : "") row[i])
    }
}

/^```/ {
    end_paragraph()
    in_code = !in_code
    if (in_code)
        begin(".PP")
    print in_code ? ".RS 4\n.EX" : ".EE\n.RE"
    next
}
in_code { print escaped($0); next }
/^\|---/ { next }
/^\|/ && columns { print_row(); next }
/^\|/ {
    end_paragraph()
    columns = split_row($0, heading)
    if (columns == 2 && heading[2] != "meaning") {
        begin(".PP")
        print "\\fI" escaped(heading[1] ": " heading[2]) "\\fR"
    }
    next
}
{ columns = 0 }
/^$/ { end_paragraph(); next }
/^###? / {
    end_paragraph()
    title = substr($0, length($1) + 2)
    print $1 == "##" ? ".SH " prose(toupper(title)) : ".SS " prose(title)
    after_heading = 1
    next
}
/^- / { end_paragraph(); begin(".IP \\(bu 2"); paragraph = substr($0, 3); next }
paragraph == "" { begin(".PP"); paragraph = $0; next }
{ sub(/^ +/, ""); paragraph = paragraph " " $0 }
END { end_paragraph() }
