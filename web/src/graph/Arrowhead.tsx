/** The marker that ends each path of the class `arrow`. */
export function Arrowhead() {
  return (
    <marker
      id="arrowhead"
      viewBox="0 0 8 8"
      refX="7"
      refY="4"
      markerWidth="6"
      markerHeight="6"
      orient="auto"
    >
      <path d="M0,0 L8,4 L0,8 z" />
    </marker>
  );
}
