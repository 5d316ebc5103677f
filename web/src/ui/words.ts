// An argument list on one line. Quotes keep blanks within a word, and nothing else is special.

export function splitWords(line: string): string[] {
  const words: string[] = [];
  const rest = line.replace(/(?:[^\s"']|"[^"]*"|'[^']*')+/g, (word) => {
    words.push(word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
    return "";
  });
  if (rest.trim()) throw new Error("A quote is not closed.");
  return words;
}

export function joinWords(words: readonly string[]): string {
  const quoted = (word: string) => {
    if (/^[^\s"']+$/.test(word)) return word;
    return word.includes('"') ? `'${word.replaceAll("'", `'"'"'`)}'` : `"${word}"`;
  };
  return words.map(quoted).join(" ");
}
