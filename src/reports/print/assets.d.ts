// Both are imported as text.
declare module "*.css" {
  const text: string;
  export default text;
}
declare module "chart.js/dist/chart.umd.min.js" {
  const text: string;
  export default text;
}
